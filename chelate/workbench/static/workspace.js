// What lies around the notebook: the sessions, the run under way, and the latest findings.
import { t } from "./preferences.js";
import { ask, complain, pause, tell, visible, wantedSession } from "./service.js";
import { attach, isBlank, session } from "./session.js";
import { computed, reactive } from "./vue.js";

const OWN_SESSION = "workbench";

export const workspace = reactive({
  tab: "notebook",
  root: "",
  sessions: [],
  progress: null,
  gates: { held: null, proposals: [], waived: [], report: null },
});
export const running = computed(() => workspace.progress?.done === false);
export const ownSessions = computed(() =>
  workspace.sessions.filter((s) => s.root === workspace.root),
);
let stamp;

export async function look() {
  const { root, sessions, gates } = await ask("overview");
  const known = new Set(ownSessions.value.map((s) => s.name));
  Object.assign(workspace, { root, sessions, progress: gates.progress });
  if (session.name) {
    ownSessions.value.filter((s) => !known.has(s.name) && s.name !== session.name).forEach(welcome);
  } else {
    const [latest] = ownSessions.value.toSorted((a, b) => a.idle_seconds - b.idle_seconds);
    const last = ownSessions.value.find((s) => s.name === sessionStorage.session);
    session.name = wantedSession ?? (last ?? latest)?.name ?? OWN_SESSION;
    attach(session.name);
  }
  if (gates.stamp !== stamp) {
    stamp = gates.stamp;
    workspace.gates = await ask("findings");
  }
}

export async function keepLooking() {
  for (;;) {
    await visible();
    await look().catch(complain);
    for (let waited = 0; waited < (running.value ? 1 : 5); waited++) await pause(300);
  }
}

function welcome({ name }) {
  if (session.name === OWN_SESSION && isBlank()) return attach(name);
  tell(t("The session {0} has started.", name), {
    action: { label: t("Watch"), run: () => attach(name) },
  });
}
