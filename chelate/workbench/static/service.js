// Calls to the workbench's server, and what the person is told when one fails.
import { reactive } from "./vue.js";

export const link = reactive({ state: "connecting", notices: [] });
const given = new URLSearchParams(location.hash.slice(1));
export const wantedSession = given.get("session");
let token = given.get("token") ?? localStorage.token;

export async function enter() {
  history.replaceState(null, "", "/");
  localStorage.token = token = await post("enter");
}

export const ask = (name, parameters = {}) => post(`api/${name}`, parameters);

async function post(path, parameters) {
  let response;
  try {
    const headers = { Authorization: `Bearer ${token}` };
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(parameters) });
  } catch (problem) {
    link.state = "lost";
    throw problem;
  }
  link.state = response.status === 401 ? "refused" : "up";
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

/** `action` is `{label, run}`. A problem stays until it is dismissed. */
export function tell(text, { problem = false, action } = {}) {
  if (link.notices.some((notice) => notice.text === text && !notice.action)) return;
  link.notices = [...link.notices.slice(-3), { text, problem, action }];
  const notice = link.notices.at(-1);
  if (!problem) setTimeout(() => dismiss(notice), 10_000);
}

export function dismiss(notice) {
  link.notices = link.notices.filter((other) => other !== notice);
}

export function complain(problem) {
  if (link.state === "up") tell(problem.message, { problem: true });
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A hidden tab holds no request open: a browser allows only six to one server. */
export async function visible() {
  while (document.hidden) {
    await new Promise((shown) => addEventListener("visibilitychange", shown, { once: true }));
  }
}
