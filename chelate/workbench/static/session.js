// The session that the page shows, kept in step with the service's.
//
// A cell has the service's `source` and `version`, and the person's `draft`, which began from the
// version `base`. A draft is never overwritten: if the versions part, the person is asked.
import { t } from "./preferences.js";
import { ask, complain, pause, tell, visible } from "./service.js";
import { markRaw, reactive } from "./vue.js";

const ACTIVITY_KEPT = 200;
const SERVICE_GONE = 503;
const empty = () => ({
  path: "",
  unsaved: false,
  kernel: "not started",
  kernelChanges: 0,
  language: "python",
  order: [],
  cells: {},
  stale: {},
  activity: [],
  selected: null,
  agentAt: null,
  closed: false,
});

export const session = reactive({ name: "", orphans: [], ...empty() });

export const isDirty = (cell) => cell.draft !== cell.source;
export const inConflict = (cell) => isDirty(cell) && cell.base !== cell.version;
export const hasDrafts = () =>
  session.orphans.length > 0 || Object.values(session.cells).some(isDirty);
export const isScratch = () => session.path.startsWith(".chelate/");
export const isBlank = () =>
  isScratch() && !Object.values(session.cells).some((cell) => cell.draft);

let queue = Promise.resolve();
let attachment = 0;

/** Edits and snapshots take turns, so that an older snapshot never lands on a newer edit. */
export function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

export const tool = (name, args = {}) =>
  ask("tool", { session: session.name, name, arguments: args });

/** To be called in turn. Says whether the service now has the draft. */
export async function send(cell) {
  if (!isDirty(cell)) return true;
  if (inConflict(cell) || !session.cells[cell.id] || session.closed) return false;
  const source = cell.draft;
  try {
    const reply = await tool("nb_edit_cell", { cellId: cell.id, source, baseVersion: cell.base });
    Object.assign(cell, { source, version: reply.cell.version, base: reply.cell.version });
    session.unsaved = true;
    return true;
  } catch (problem) {
    await refresh([cell.id]);
    if (session.cells[cell.id] && !inConflict(cell)) throw problem;
    return false;
  }
}

/** To be called in turn. Without `ids`, it takes every cell. */
export async function refresh(ids) {
  const now = await ask("snapshot", { session: session.name, cells: ids });
  now.cells.forEach(take);
  const unknown = now.order.filter((id) => !session.cells[id]);
  if (unknown.length) return refresh(unknown);
  if (now.order.join() !== session.order.join()) reorder(now.order);
  const { path, unsaved, language, kernel_state: kernel } = now;
  Object.assign(session, { path, unsaved, language, kernel });
  if (JSON.stringify(now.stale) !== JSON.stringify(session.stale)) session.stale = now.stale;
}

function take(fresh) {
  session.cells[fresh.id] ??= { draft: "", source: "", editing: false, panel: null };
  const cell = session.cells[fresh.id];
  if (!isDirty(cell) || cell.draft === fresh.source) {
    Object.assign(cell, { draft: fresh.source, base: fresh.version });
  }
  const since =
    fresh.elapsed || fresh.state !== cell.state ? Date.now() - 1000 * fresh.elapsed : cell.since;
  Object.assign(cell, fresh, { since, outputs: markRaw(fresh.outputs) });
}

function reorder(order) {
  const kept = new Set(order);
  for (const id of session.order.filter((id) => !kept.has(id))) {
    const cell = session.cells[id];
    if (isDirty(cell)) session.orphans.push({ type: cell.type, source: cell.draft });
    delete session.cells[id];
  }
  if (!kept.has(session.selected)) {
    const position = Math.max(session.order.indexOf(session.selected), 0);
    session.selected = order[Math.min(position, order.length - 1)];
  }
  session.order = order;
}

export async function attach(name) {
  const own = ++attachment;
  await inTurn(async () => {
    await ask("wake");
    session.closed &&= name !== session.name; // So that its drafts reach it when it opens again.
    for (const cell of Object.values(session.cells)) await send(cell).catch(complain);
    reorder([]);
    Object.assign(session, empty(), { name });
    sessionStorage.session = name;
  });
  let cursor = null;
  while (own === attachment && !session.closed) {
    await visible();
    try {
      const news = await tool("session_events", {
        after: cursor ?? 0,
        timeout: cursor === null ? 0 : 10,
      });
      if (own !== attachment) return;
      session.closed ||= news.closed;
      await inTurn(() => own === attachment && !session.closed && follow(news, cursor === null));
      cursor = news.cursor;
      await pause(60);
    } catch (problem) {
      session.closed ||= problem.status === SERVICE_GONE;
      complain(problem);
      await pause(2000);
    }
  }
}

async function follow({ events, missed }, first) {
  const whole =
    first || missed || events.some((e) => e.kind === "notebook" && !e.detail.order_only);
  const ids = [...new Set(events.map((event) => event.cell_id).filter(Boolean))];
  if (whole || events.length) await refresh(whole ? null : ids);
  for (const event of events) {
    const { kind, by, detail } = event;
    if (kind === "command" || kind === "edit") record(event);
    if (kind === "kernel") session.kernelChanges++;
    if (kind === "notice" && !first) tell(detail.text);
    if (by === "agent" && session.cells[event.cell_id] && detail.state !== "queued") {
      session.agentAt = event.cell_id;
    }
  }
}

function record({ number, at, kind, detail }) {
  const command = session.activity.find((entry) => entry.kind === "command");
  if ("command" in detail) {
    session.activity = [{ number, at, kind, output: "", ...detail }, ...session.activity].slice(
      0,
      ACTIVITY_KEPT,
    );
  } else if (command) {
    command.output = (command.output + detail.output).slice(-10_000);
    command.exit_code ??= detail.exit_code;
  }
}

/** Sends every draft, and refuses if one cannot be sent. To be called in turn. */
export async function sendAll() {
  for (const cell of Object.values(session.cells)) {
    if (!(await send(cell))) {
      throw new Error(
        t("Settle the conflict in cell {0} first.", session.order.indexOf(cell.id) + 1),
      );
    }
  }
}
