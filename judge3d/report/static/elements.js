"use strict";
const data = JSON.parse(document.getElementById("data").textContent);

// Users' text only ever becomes a text node or an attribute's value.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const methodName = (method) => html("span", { class: "method", style: `--colour: ${method.colour}` }, method.name);
const flagName = (flag) => flag.replaceAll("_", " ");
