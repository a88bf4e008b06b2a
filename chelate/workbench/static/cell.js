// One cell. Its editor and outputs are made only once it comes near the screen.
import * as act from "./actions.js";
import { Conflict, History } from "./changes.js";
import Editor from "./editor.js";
import Markdown from "./markdown.js";
import Outputs from "./outputs.js";
import { t } from "./preferences.js";
import { inConflict, isDirty, session, tool } from "./session.js";
import { computed, nextTick, onBeforeUnmount, onMounted, ref, watch, watchEffect } from "./vue.js";

const SAVE_AFTER_MS = 700;
const MARKS = { ok: "check", error: "close", dead: "close", interrupted: "stop" };

function duration(ms) {
  const seconds = Math.max(ms, 0) / 1000;
  return seconds < 60
    ? `${seconds.toFixed(1)} s`
    : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

const Status = {
  props: ["cell"],
  template: `
    <span v-if="cell.state !== 'idle'" :class="['status', cell.state]">
      <Icon :name="cell.state === 'queued' ? 'schedule' : 'sync'" />
      {{ cell.state === 'queued' ? t('Queued') : t('Executing') }} {{ duration(now - cell.since) }}
    </span>
    <span v-else-if="cell.last" :class="['status', cell.last.status]" :title="when(cell.last.at)">
      <Icon :name="MARKS[cell.last.status]" />
      {{ cell.last.status === 'interrupted' ? t('Interrupted') : '' }} {{ duration(cell.last.duration_ms) }}
    </span>`,
  setup(props) {
    const now = ref(Date.now());
    watchEffect((onEnd) => {
      if (props.cell.state === "idle") return;
      const timer = setInterval(
        () => (now.value = Date.now()),
        props.cell.state === "queued" ? 1000 : 100,
      );
      onEnd(() => clearInterval(timer));
    });
    return { now, duration, MARKS };
  },
};

export default {
  props: ["cell", "selected", "agentHere", "stale"],
  components: { Conflict, Editor, History, Markdown, Outputs, Status },
  template: `
    <section ref="element" :class="['cell', cell.type + '-cell', { selected, stale, agentHere }]" :data-id="cell.id"
        tabindex="-1" @focusin="session.selected = cell.id" @focusout="isDirty(cell) && act.save(cell)">
      <div class="gutter">
        <template v-if="near && cell.type === 'code'">
          <Action v-if="cell.state === 'idle'" bare icon="play_arrow" :label="t('Run cell')" @click="act.run(cell)" />
          <Action v-else bare icon="stop" :label="t('Stop')" @click="tool('nb_kernel_interrupt')" />
          <span class="count">[{{ cell.state === 'idle' ? cell.count ?? ' ' : '*' }}]</span>
        </template>
      </div>
      <pre v-if="!near" class="body unseen">{{ cell.draft }}</pre>
      <div v-else class="body">
        <nav v-if="selected" class="cell-tools">
          <Action icon="auto_awesome" :label="t('Hand to AI')" @click="toggle('request')" />
          <Action bare icon="history" :label="t('History')" @click="toggle('history')" />
          <Action v-if="cell.type === 'code'" bare icon="notes" :label="t('Change to Markdown')" @click="act.retype(cell, 'markdown')" />
          <Action v-else bare icon="code" :label="t('Change to code')" @click="act.retype(cell, 'code')" />
          <Action bare icon="arrow_upward" :label="t('Move up')" @click="act.move(cell, -1)" />
          <Action bare icon="arrow_downward" :label="t('Move down')" @click="act.move(cell, 1)" />
          <Action bare icon="delete" :label="t('Delete cell')" @click="act.remove(cell)" />
        </nav>
        <Markdown v-if="rendered" :html="cell.html" :attachments="cell.attachments" @dblclick="reveal({ edit: true })" />
        <div v-else class="input">
          <Editor ref="editor" v-model="cell.draft" :language="cell.type === 'code' ? session.language : cell.type"
              :completes="cell.type === 'code'" @escape="leave" @leave="goOn" />
          <footer v-if="cell.type === 'code' && (cell.state !== 'idle' || cell.last || stale)">
            <Status :cell="cell" />
            <span v-if="stale" class="status outdated"><Icon name="update" /> {{ t('Stale') }} · {{ whyStale }}</span>
          </footer>
        </div>
        <Conflict v-if="inConflict(cell)" :cell="cell" />
        <History v-if="cell.panel === 'history'" :cell="cell" />
        <section v-if="cell.panel === 'request'" class="tray">
          <p v-for="sent in cell.requests" class="request">
            <Icon name="done" /><span class="grow">{{ sent.text }}</span><span class="dim">{{ when(sent.at) }}</span>
          </p>
          <Prompt :key="cell.requests.at(-1)?.at" :hint="t('What should the agent do with this cell?')" :label="t('Send')"
              @answer="act.request(cell, $event)" @cancel="toggle('request')" />
        </section>
        <Outputs v-if="cell.outputs.length" :cell="cell" />
        <nav class="between">
          <Action icon="add" :label="t('Code')" tabindex="-1" @click="act.add('code', cell.id)" />
          <Action icon="add" label="Markdown" tabindex="-1" @click="act.add('markdown', cell.id)" />
        </nav>
      </div>
    </section>`,
  setup(props) {
    const { cell } = props;
    const [element, editor, near] = [ref(), ref(), ref(false)];
    const rendered = computed(
      () => cell.type === "markdown" && cell.draft.trim() && !cell.editing && !inConflict(cell),
    );
    const whyStale = computed(() =>
      t(props.stale).replace(/cell ([\w-]+)/g, (whole, id) =>
        session.cells[id] ? `[${session.cells[id].count ?? " "}]` : whole,
      ),
    );

    async function reveal({ edit, line }) {
      near.value = true;
      cell.editing ||= edit;
      await nextTick();
      element.value.focus({ preventScroll: true });
      element.value.querySelector(".input, .markdown").scrollIntoView({ block: "nearest" });
      if (edit) editor.value.focus(line);
    }

    function leave() {
      cell.editing = false;
      element.value.focus({ preventScroll: true });
    }

    function goOn(step) {
      const next = session.cells[act.neighbour(cell.id, step)];
      return next && act.select(next.id, { edit: next.type === "code" });
    }

    let observer;
    onMounted(() => {
      act.views.set(cell.id, { reveal });
      const approach = (entries) => (near.value ||= entries.some((entry) => entry.isIntersecting));
      observer = new IntersectionObserver(approach, {
        root: element.value.closest(".cells"),
        rootMargin: "800px",
      });
      observer.observe(element.value);
    });
    onBeforeUnmount(() => {
      observer.disconnect();
      act.views.delete(cell.id);
    });
    watch(
      () => cell.draft,
      (_, __, onChange) => {
        if (!isDirty(cell)) return;
        cell.editing = true;
        const timer = setTimeout(act.save, SAVE_AFTER_MS, cell);
        onChange(() => clearTimeout(timer));
      },
    );

    const toggle = (panel) => (cell.panel = cell.panel === panel ? null : panel);
    return {
      element,
      editor,
      near,
      rendered,
      whyStale,
      reveal,
      leave,
      goOn,
      toggle,
      act,
      session,
      tool,
      inConflict,
      isDirty,
    };
  },
};
