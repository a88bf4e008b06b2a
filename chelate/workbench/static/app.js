// The page's frame, and its start.
import { Action, Icon, Modal, Prompt } from "./controls.js";
import Files from "./files.js";
import Gates from "./gates.js";
import { onKey } from "./keys.js";
import Notebook from "./notebook.js";
import { prefer, preferences, t, when } from "./preferences.js";
import { complain, dismiss, enter, link } from "./service.js";
import { attach, session } from "./session.js";
import Sidebar from "./sidebar.js";
import { computed, createApp, ref } from "./vue.js";
import { keepLooking, ownSessions, running, workspace } from "./workspace.js";

const app = createApp({
  components: { Files, Gates, Notebook, Sidebar },
  template: `
    <header class="top">
      <b class="brand">Chelate</b>
      <nav class="tabs" role="tablist">
        <button role="tab" :aria-selected="workspace.tab === 'notebook'" @click="workspace.tab = 'notebook'">{{ t('Notebook') }}</button>
        <button role="tab" :aria-selected="workspace.tab === 'gates'" @click="workspace.tab = 'gates'">
          {{ t('Gates') }}
          <i v-if="running || workspace.gates.report" :class="['dot', running ? 'busy' : workspace.gates.report.status]"></i>
          <span v-if="decisions" class="badge agent" :title="t('Waiting for you')">{{ decisions }}</span>
        </button>
      </nav>
      <div class="grow middle" :inert="session.closed"><Files v-if="session.name" /></div>
      <label class="dim">{{ t('Session') }}
        <select :value="session.name" @change="attach($event.target.value)"><option v-for="name in names">{{ name }}</option></select>
      </label>
      <Action icon="translate" :label="chinese ? 'English' : '中文'" @click="prefer('language', chinese ? 'en' : 'zh')" />
      <Action bare :icon="dark ? 'light_mode' : 'dark_mode'" :label="dark ? t('Light') : t('Dark')" @click="prefer('theme', dark ? 'light' : 'dark')" />
      <Action bare icon="view_sidebar" :label="t('Side panel')" @click="sidebar = !sidebar" />
    </header>
    <p v-if="link.state === 'refused'" class="banner" role="alert">{{ t('Open the address that chelate workbench printed: it holds the token.') }}</p>
    <p v-if="link.state === 'lost'" class="banner" role="alert">{{ t('The workbench does not answer. What you type now is not saved.') }}</p>
    <main v-if="session.name" v-show="workspace.tab === 'notebook'"><Notebook /><Sidebar v-if="sidebar" /></main>
    <main v-if="workspace.tab === 'gates'"><Gates /></main>
    <div class="notices" role="status">
      <p v-for="notice in link.notices" :class="{ error: notice.problem }">
        <span class="grow">{{ notice.text }}</span>
        <Action v-if="notice.action" class="outlined" :label="notice.action.label" @click="dismiss(notice), notice.action.run()" />
        <Action bare icon="close" :label="t('Dismiss')" @click="dismiss(notice)" />
      </p>
    </div>`,
  setup: () => ({
    ...{ attach, dismiss, link, prefer, running, session, workspace },
    sidebar: ref(innerWidth > 1000),
    chinese: computed(() => preferences.language === "zh"),
    dark: computed(() => preferences.theme === "dark"),
    names: computed(() => new Set([...ownSessions.value.map((s) => s.name), session.name])),
    decisions: computed(() => workspace.gates.proposals.length + Boolean(workspace.gates.held)),
  }),
});
Object.entries({ Action, Icon, Modal, Prompt }).forEach(([name, control]) =>
  app.component(name, control),
);
Object.assign(app.config.globalProperties, { t, when });
app.config.errorHandler = complain;
app.mount("#app");

addEventListener("unhandledrejection", (event) => complain(event.reason));
addEventListener(
  "keydown",
  (event) => workspace.tab === "notebook" && !session.closed && onKey(event),
  true,
);
// Pasting the address of a restarted workbench changes only the part after `#`.
addEventListener("hashchange", () => location.reload());
enter().then(keepLooking, complain);
