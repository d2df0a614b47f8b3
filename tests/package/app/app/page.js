'use client';

import { createElement as h, useEffect, useState } from 'react';

import { check } from '../check.mjs';

export default function Page() {
  const [line, setLine] = useState();
  useEffect(() => void check().then(setLine), []);
  return line && h('output', null, line);
}
