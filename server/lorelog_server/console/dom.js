// Builds elements. A string always becomes a text node, and nothing here parses markup.

/** `spec` is a tag with classes, such as `td.number`. Null, undefined and false children are left out. */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return fill(element, children);
}

/** As `el`, with attributes. A function is a listener: `{ click: save }`. */
export function h(spec, attributes, ...children) {
  const element = el(spec, ...children);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

/** Sets custom properties. The content security policy forbids the `style` attribute. */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(`--${name}`, value);
  return element;
}

export function download(filename, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;
