// The page's scripts are joined into one module, this one first.

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const unique = (items) => [...new Set(items)];
// Not `toLocaleString`, whose first use takes a tenth of the time in which the page opens.
const count = (whole) => String(whole).replace(/\B(?=(\d{3})+$)/g, ",");

/** Makes an element. Strings among the children become text, never markup; empty children are dropped. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Gives a select its [value, text] options, and keeps its choice if that is still among them. */
function fill(select, options) {
  const chosen = select.value;
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  if (options.some(([value]) => value === chosen)) select.value = chosen;
}

const isolate = (name) => `\u2068${name}\u2069`; // as <bdi> does, where there is no markup
const inFolder = (file) => `./${encodeURIComponent(data.folder)}/${file}`;

const pageRead = document.readyState === "loading" && new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));

/** Reads what `packing.pack` wrote, from the page or else from its folder; null if that lacks it. */
async function unpack(name) {
  const holder = () => document.getElementById(`packed-${name}`);
  if (!holder()?.nextSibling) await pageRead;
  const packed = holder()?.textContent ?? (await fromFolder(name));
  if (!packed) return null;
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function fromFolder(name) {
  return new Promise((resolve) => {
    const finish = () => {
      resolve(script.packed);
      script.remove();
    };
    const script = element("script", { src: inFolder(`${name}.js`), onload: finish, onerror: finish });
    document.body.append(script);
  });
}

/** Returns a function that unpacks on its first call. */
function unpackedLater(name) {
  let unpacked;
  return () => (unpacked ??= unpack(name));
}

function download(title, format, text) {
  const parts = format === "csv" ? ["\ufeff", text] : [text]; // the mark tells a spreadsheet that it is UTF-8
  const name = title.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 80) ?? "table";
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  element("a", { href, download: `${name}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const [data, boards] = await Promise.all([unpack("data"), unpack("boards")]);

/** A name without its backend and owner, where room is scarce and that leaves no doubt. */
const shortName = (() => {
  const cut = (name) => name.replace(/^[\w-]+:[^\s(]*\/(?=[^\s/])/, "");
  const clash = (name) => data.models.some((other) => other !== name && cut(other) === cut(name));
  const names = new Map(data.models.map((name) => [name, clash(name) ? name : cut(name)]));
  return (name) => names.get(name);
})();
