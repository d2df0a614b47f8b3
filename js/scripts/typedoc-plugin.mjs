// Shows ops in the API reference as users meet them, whichever way the source declares them.

import {
  CommentTag,
  Converter,
  DeclarationReflection,
  ReflectionKind,
  ReflectionType,
} from 'typedoc';

/** @param {DeclarationReflection} declaration */
const signatureOf = ({ signatures, type }) =>
  (type instanceof ReflectionType ? type.declaration.signatures : signatures)?.[0];

/** @param {import('typedoc').Context} context */
function describeOps({ project }) {
  const main = project.getChildByName(['fourlane']);
  const tensor = main?.getChildByName(['Tensor']);
  if (!(main instanceof DeclarationReflection && tensor instanceof DeclarationReflection))
    throw new Error('the main entry point has no Tensor');
  for (const op of main.getChildrenByKind(ReflectionKind.Function | ReflectionKind.Variable)) {
    const signature = signatureOf(op);
    if (signature === undefined) continue;
    // The mapped type that makes each op a method drops the comments of functions.
    const method = tensor.getChildByName([op.name]);
    if (method !== undefined) method.comment ??= (op.comment ?? signature.comment)?.clone();
    // Most ops are constants, made by a helper.
    op.comment?.blockTags.push(new CommentTag('@group', [{ kind: 'text', text: 'Functions' }]));
  }
}

/** @param {import('typedoc').Application} application */
export function load(application) {
  application.converter.on(Converter.EVENT_RESOLVE_BEGIN, describeOps);
}
