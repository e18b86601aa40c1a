"use strict";
// This script holds the report's data, and the helpers with which the other scripts build elements.
// The report joins all its scripts into one, so they share their top-level names.

const data = JSON.parse(document.getElementById("data").textContent);

/**
 * Give a node its attributes and children, and return it.
 *
 * Attributes that are null or undefined are skipped. Children may be in nested arrays, and falsy ones other than 0 are
 * skipped. Users' text only ever becomes a text node or an attribute's value, so it is never parsed as markup.
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** Return a new HTML element. */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** Return a new SVG element. */
function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Return a square that shows the whole of a picture of any shape, or that says that its file is gone. */
function wholePicture(src, alt) {
  if (!src) return html("span", { class: "whole empty note" }, "no picture");
  return html("img", { class: "whole", loading: "lazy", src, alt });
}

/** Return an element that shows a method's name with its colour. */
function methodName(method) {
  return html("span", { class: "method", style: `--colour: ${method.colour}` }, method.name);
}

/** Return a flag's name as words, such as "lucky view" for "lucky_view". */
function flagName(flag) {
  return flag.replaceAll("_", " ");
}

/** Return the link to a sample's page. */
function linkTo(sample) {
  return `#asset/${sample.link}`;
}

/** Return a sample's method, prompt and name, as one text. */
function sampleName(sample) {
  return [data.methods[sample.column].name, data.prompts[sample.row].text, sample.name].filter(Boolean).join(", ");
}
