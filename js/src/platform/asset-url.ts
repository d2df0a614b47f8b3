/** The full address of a file of dist/, from the URL that a bundler has left in its place. */
export function assetUrl({ href }: URL): string {
  // Next.js leaves a path, which a worker could not resolve.
  const address = href.startsWith('/') ? new URL(href, location.href).href : href;
  // Before version 8, Vite's dev server moves the package's code and leaves its files behind.
  return address.replace('/node_modules/.vite/deps/', '/node_modules/fourlane/dist/');
}
