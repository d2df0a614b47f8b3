export function show(textContent) {
  document.body.append(Object.assign(document.createElement('output'), { textContent }));
}
