// Tells what kind of value an argument is.

/** The built-in class of a value, such as `Float32Array`. Unlike `instanceof`, it works across realms. */
export function classOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** For checking an argument from untyped code, without narrowing its type to `any[]`. */
export function isArray(value: unknown): boolean {
  return Array.isArray(value);
}

/** An array or a typed array. */
export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
}

/** Undefined unless `value` is a buffer, or a view of one. */
export function toBytes(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value))
    return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return classOf(value).endsWith('ArrayBuffer') ? new Uint8Array(value as ArrayBuffer) : undefined;
}
