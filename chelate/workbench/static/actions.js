// What a person does to the notebook, by a button or by a key.
import { t } from "./preferences.js";
import { tell } from "./service.js";
import { inTurn, refresh, send, sendAll, session, tool } from "./session.js";
import { nextTick } from "./vue.js";

/** The mounted cells by id, each with `reveal({edit, line})`. */
export const views = new Map();
const deleted = [];

export async function select(id, how = {}) {
  if (!session.cells[id]) return;
  session.selected = id;
  await nextTick();
  await views.get(id)?.reveal(how);
}

export const neighbour = (id, step) => session.order[session.order.indexOf(id) + step];

/** Calls a tool that acts on the whole notebook, once it has everything that was typed. */
export const command = (name, args) =>
  inTurn(async () => {
    await sendAll();
    const reply = await tool(name, args);
    await refresh([]);
    return reply;
  });

export const save = (cell) => inTurn(() => send(cell));

export function run(cell) {
  cell.editing = false;
  return inTurn(async () => {
    if (!(await send(cell)) || cell.type !== "code") return;
    // The service says so too, but only once a kernel has started.
    if (cell.state === "idle") Object.assign(cell, { state: "queued", since: Date.now() });
    try {
      await tool("nb_run_cell", { cellId: cell.id, timeout: 0 });
    } finally {
      await refresh([cell.id]);
    }
  });
}

export function runAndGoOn(cell, { insert = false } = {}) {
  const next = !insert && neighbour(cell.id, 1);
  // Going on comes first: the run may wait for a kernel, and the person is already typing.
  return Promise.all([next ? select(next) : add("code", cell.id), run(cell)]);
}

/** `after` is a cell's id, or null for the top. */
export async function add(type, after, source = "") {
  const id = await inTurn(async () => {
    const beside = session.cells[after] ? after : session.order[0];
    const { cell } = await tool("nb_add_cell", { after: beside, cell_type: type, source });
    if (beside && !after) await tool("nb_move_cell", { cellId: cell.id, dir: -1 });
    await refresh([]);
    return cell.id;
  });
  await select(id, { edit: true });
}

export async function remove(cell) {
  const { id, type, draft } = cell;
  const after = neighbour(id, -1) ?? null;
  await inTurn(async () => {
    const gone = await tool("nb_delete_cell", { cellId: id });
    // The agent may have changed it in the instant before.
    const unseen = gone.cell.version !== cell.version && draft === cell.source;
    deleted.push([type, after, unseen ? gone.cell.source : draft]);
    cell.draft = cell.source;
    await refresh([]);
  });
  tell(t("The cell is deleted."), { action: { label: t("Undo"), run: undelete } });
  await select(session.selected);
}

export async function undelete() {
  if (deleted.length) await add(...deleted.pop());
}

export async function move(cell, dir) {
  await inTurn(async () => {
    await tool("nb_move_cell", { cellId: cell.id, dir });
    await refresh([]);
  });
  await select(cell.id);
}

export const retype = (cell, type) =>
  inTurn(async () => {
    if (!(await send(cell))) return;
    await tool("nb_edit_cell", {
      cellId: cell.id,
      source: cell.source,
      cell_type: type,
      baseVersion: cell.base,
    });
    await refresh([cell.id]);
  });

export function keepMine(cell) {
  cell.base = cell.version;
  return save(cell);
}

export function takeTheirs(cell) {
  Object.assign(cell, { draft: cell.source, base: cell.version });
}

export const revert = (cell, versionIndex) =>
  inTurn(
    async () => (await send(cell)) && tool("nb_revert_cell", { cellId: cell.id, versionIndex }),
  );

export const request = (cell, text) =>
  inTurn(async () => {
    await send(cell);
    await tool("nb_apply_suggestion", { cellId: cell.id, text });
  });

/** Goes to the cell that a traceback in `from` calls `In[count]`. Counts recur after a restart. */
export function jump(from, count, line) {
  const cells = Object.values(session.cells);
  const ran = cells.filter((cell) => cell.counts[count] <= from.last?.at);
  ran.sort((a, b) => (a.counts[count] < b.counts[count] ? 1 : -1));
  const target =
    from.count === count ? from : (ran[0] ?? cells.find((cell) => cell.count === count));
  return target ? select(target.id, { edit: true, line }) : tell(t("That cell is no longer here."));
}
