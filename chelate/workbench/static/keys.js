// The keys of a selected cell. They are Jupyter's and VS Code's.
import * as act from "./actions.js";
import { session, tool } from "./session.js";

const ALWAYS = {
  "Shift+Enter": (cell) => act.runAndGoOn(cell),
  "Ctrl+Enter": (cell) => Promise.all([act.run(cell), cell.type === "code" || act.select(cell.id)]),
  "Alt+Enter": (cell) => act.runAndGoOn(cell, { insert: true }),
};
const step = (by) => (cell) => act.select(act.neighbour(cell.id, by));
const OUTSIDE_THE_EDITOR = {
  Enter: (cell) => act.select(cell.id, { edit: true }),
  ArrowUp: step(-1),
  k: step(-1),
  ArrowDown: step(1),
  j: step(1),
  "Alt+ArrowUp": (cell) => act.move(cell, -1),
  "Alt+ArrowDown": (cell) => act.move(cell, 1),
  a: (cell) => act.add("code", act.neighbour(cell.id, -1) ?? null),
  b: (cell) => act.add("code", cell.id),
  m: (cell) => act.retype(cell, "markdown"),
  y: (cell) => act.retype(cell, "code"),
  z: act.undelete,
  "d d": act.remove,
  "i i": () => tool("nb_kernel_interrupt"),
};
let previous = { name: "", at: 0 };

export function nameOf(event) {
  const held = { Ctrl: event.ctrlKey || event.metaKey, Alt: event.altKey, Shift: event.shiftKey };
  return [...Object.keys(held).filter((key) => held[key]), event.key].join("+");
}

export function onKey(event) {
  const cell = session.cells[session.selected];
  const inEditor = event.target.matches(".cm-content");
  const onCell = event.target.matches(".cell, body");
  if (!cell || event.isComposing || !(inEditor || onCell)) return;
  const name = nameOf(event);
  const twice = previous.name === name && event.timeStamp - previous.at < 1000 && !event.repeat;
  previous = { name: onCell && !twice ? name : "", at: event.timeStamp };
  const action =
    ALWAYS[name] ??
    (onCell && (OUTSIDE_THE_EDITOR[name] ?? (twice && OUTSIDE_THE_EDITOR[`${name} ${name}`])));
  if (!action) return;
  event.preventDefault();
  event.stopPropagation();
  action(cell);
}
