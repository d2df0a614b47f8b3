import { check } from '../../check.mjs';

export async function GET() {
  return Response.json([await check('public'), await check('public', { worker: true })]);
}
