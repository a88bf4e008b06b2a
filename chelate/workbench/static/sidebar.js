// Beside the notebook: its variables, the session's commands and file edits, and the kernels.
import { Kernels } from "./kernels.js";
import { session, tool } from "./session.js";
import { computed, ref, watch } from "./vue.js";

const SETTLE_MS = 200;
const brief = (value) =>
  typeof value === "number" && !Number.isInteger(value) ? +value.toPrecision(6) : value;

const Inspection = {
  props: ["object"],
  template: `
    <p class="dim">{{ object.type }} {{ object.details.shape?.join(' × ') }}</p>
    <template v-if="columns">
      <table v-if="object.details.head" class="data">
        <tr><th v-for="column in columns">{{ column.name }}</th></tr>
        <tr v-for="row in object.details.head"><td v-for="value in row">{{ brief(value) }}</td></tr>
      </table>
      <table class="data">
        <tr><th v-for="fact in facts">{{ fact }}</th></tr>
        <tr v-for="column in columns"><td v-for="fact in facts">{{ brief(column[fact]) }}</td></tr>
      </table>
    </template>
    <template v-else>
      <pre>{{ object.repr }}</pre>
      <table class="data"><tr v-for="(value, fact) in object.details"><th>{{ fact }}</th><td>{{ brief(value) }}</td></tr></table>
    </template>`,
  setup({ object }) {
    const columns = object.details.columns?.[0]?.dtype && object.details.columns;
    return { brief, columns, facts: [...new Set((columns || []).flatMap(Object.keys))] };
  },
};

const isCode = ({ type }) => ["function", "type"].includes(type);
const dataFirst = (variables) => variables.toSorted((a, b) => isCode(a) - isCode(b));

const Variables = {
  components: { Inspection },
  template: `
    <p v-if="!variables.length" class="empty">{{ problem || t('Run a cell, and its variables appear here.') }}</p>
    <button v-for="variable in dataFirst(variables)" class="variable" :disabled="session.kernel !== 'idle'" @click="inspect(variable)">
      <b class="clipped">{{ variable.name }}</b><span class="dim clipped">{{ variable.type }}</span>
      <code class="clipped">{{ variable.repr }}</code>
    </button>
    <Modal v-if="object" :heading="object.name" @close="object = null"><Inspection :object="object" /></Modal>`,
  setup() {
    const [variables, problem, object] = [ref([]), ref(""), ref(null)];
    const lastRuns = computed(() =>
      Object.values(session.cells)
        .map((cell) => cell.last?.at)
        .join(),
    );
    async function list() {
      problem.value = "";
      try {
        variables.value = session.kernel === "idle" ? (await tool("nb_list_vars")).variables : [];
      } catch (refusal) {
        if (session.kernel === "idle") [variables.value, problem.value] = [[], refusal.message];
      }
    }
    watch(
      () => [session.name, session.kernel, session.kernelChanges, lastRuns.value].join(),
      (_, __, onChange) => {
        const timer = session.kernel !== "busy" && !session.closed && setTimeout(list, SETTLE_MS);
        onChange(() => clearTimeout(timer));
      },
      { immediate: true },
    );
    const inspect = async ({ name }) => (object.value = await tool("nb_inspect_object", { name }));
    return { dataFirst, inspect, object, problem, session, variables };
  },
};

const Activity = {
  template: `
    <p v-if="!session.activity.length" class="empty">{{ t('The shell commands and file edits of this session appear here.') }}</p>
    <details v-for="entry in session.activity" :key="entry.number" class="entry activity">
      <summary>
        <Icon :name="entry.kind === 'edit' ? 'edit_note' : 'terminal'" />
        <code class="grow clipped">{{ entry.command }} {{ entry.path }}</code>
        <span v-if="entry.exit_code" class="badge error">{{ entry.exit_code }}</span>
        <span v-else-if="entry.kind === 'command' && entry.exit_code !== 0" class="badge">{{ t('running') }}</span>
        <span class="dim">{{ when(entry.at) }}</span>
      </summary>
      <pre>{{ entry.kind === 'command' ? '$ ' + entry.command + '\\n' : '' }}{{ entry.output }}</pre>
    </details>`,
  setup: () => ({ session }),
};

export default {
  components: { Activity, Kernels, Variables },
  template: `
    <aside>
      <nav class="tabs" role="tablist">
        <button v-for="(label, name) in { Variables: t('Variables'), Activity: t('Activity'), Kernels: t('Kernels') }"
            role="tab" :aria-selected="panel === name" @click="panel = name">{{ label }}</button>
      </nav>
      <div class="panel"><component :is="panel" /></div>
    </aside>`,
  setup: () => ({ panel: ref("Variables") }),
};
