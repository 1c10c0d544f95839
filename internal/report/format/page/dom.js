// html.go joins the scripts of this folder into one, with this file first and main.js last.
"use strict";

// element creates an element. Children may be nodes, strings or arrays of them, and falsy children are left out.
// Strings become text nodes and are never parsed as HTML, so text from a chart cannot act as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(2)) {
    if (child) node.append(child);
  }
  return node;
}

// withProps sets DOM properties of a node, and returns the node.
function withProps(node, properties) {
  return Object.assign(node, properties);
}

// colouredWord shows text in the colour of a verdict or a severity.
function colouredWord(colour, text) {
  return element("span", `word colour-${colour}`, text);
}

// count returns a phrase such as "1 finding" or "2 findings".
function count(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

function option(value, text) {
  return withProps(element("option", "", text), {value});
}

