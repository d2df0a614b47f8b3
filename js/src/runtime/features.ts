/** A module whose one export, f(a, b, c), gives lane 0 of `f32x4.relaxed_madd`. */
// prettier-ignore
const RELAXED_PROBE = [
  0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  1, 8, 1, 0x60, 3, 0x7d, 0x7d, 0x7d, 1, 0x7d,                    // type: (f32, f32, f32) -> f32
  3, 2, 1, 0,                                                     // one function of that type
  7, 5, 1, 1, 0x66, 0, 0,                                         // exported as "f"
  10, 22, 1, 20, 0,                                               // its code:
  0x20, 0, 0xfd, 0x13, 0x20, 1, 0xfd, 0x13, 0x20, 2, 0xfd, 0x13,  //   splat each argument
  0xfd, 0x85, 0x02, 0xfd, 0x1f, 0, 0x0b,                          //   relaxed_madd, lane 0, end
];

/** Whether the host has relaxed SIMD and gets known answers: early versions ordered its operands otherwise. */
export async function hasRelaxedSimd(): Promise<boolean> {
  const bytes = new Uint8Array(RELAXED_PROBE);
  if (!WebAssembly.validate(bytes)) return false;
  const { instance } = await WebAssembly.instantiate(bytes);
  const multiplyAdd = instance.exports.f as (a: number, b: number, c: number) => number;
  return multiplyAdd(2, 3, 4) === 10 && multiplyAdd(-1.5, 8, 0.25) === -11.75;
}
