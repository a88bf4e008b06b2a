// The notebook's toolbar and its cells.
import * as act from "./actions.js";
import Cell from "./cell.js";
import { KernelPicker } from "./kernels.js";
import { attach, inTurn, session, tool } from "./session.js";
import { computed } from "./vue.js";

export default {
  components: { Cell, KernelPicker },
  template: `
    <div class="notebook">
      <nav class="toolbar" :inert="session.closed">
        <Action icon="add" :label="t('Code')" @click="act.add('code', session.selected)" />
        <Action icon="add" label="Markdown" @click="act.add('markdown', session.selected)" />
        <hr>
        <Action icon="playlist_play" :label="t('Run All')" @click="act.command('nb_run_all', { timeout: 0 })" />
        <Action icon="stop" :label="t('Interrupt')" :disabled="session.kernel !== 'busy'" @click="tool('nb_kernel_interrupt')" />
        <Action icon="refresh" :label="t('Restart')" @click="now('nb_kernel_restart')" />
        <Action icon="clear_all" :label="t('Clear Outputs')" @click="now('nb_clear_outputs')" />
        <Action icon="restart_alt" :label="t('Restart & Clear')" @click="now('nb_kernel_restart_and_clear')" />
        <span class="grow"></span>
        <KernelPicker v-if="session.path" :key="session.name" />
      </nav>
      <p v-if="session.closed" class="banner">
        <span class="grow">{{ t('This session is closed.') }}</span>
        <Action class="primary" :label="t('Open it again')" @click="attach(session.name)" />
      </p>
      <p v-else-if="session.kernel === 'dead'" class="banner">{{ t('The kernel has died, and its variables are lost. Restart gives a new one.') }}</p>
      <div v-for="(orphan, index) in session.orphans" class="banner" role="alert">
        <div class="grow">{{ t('A cell was removed while you were editing it. This is what you had typed.') }}<pre>{{ orphan.source }}</pre></div>
        <Action class="outlined" :label="t('Discard')" @click="session.orphans.splice(index, 1)" />
        <Action class="primary" :label="t('Put it back')" @click="restore(index)" />
      </div>
      <div class="cells" :inert="session.closed">
        <Cell v-for="id in session.order" :key="id" :cell="session.cells[id]" :selected="id === session.selected"
            :agentHere="id === session.agentAt" :stale="session.stale[id]" />
      </div>
      <footer class="statusbar">
        <span v-if="session.selected">{{ t('Cell {0} of {1}', position(session.selected), session.order.length) }}</span>
        <Action v-if="staleCount" class="outdated" icon="update" :label="t('Run stale cells ({0})', staleCount)"
            @click="act.command('nb_run_stale', { timeout: 0 })" />
        <span class="grow"></span>
        <Action v-if="position(session.agentAt)" class="agent" icon="auto_awesome"
            :label="t('The agent is at cell {0}', position(session.agentAt))" @click="act.select(session.agentAt)" />
      </footer>
    </div>`,
  setup() {
    async function restore(index) {
      const { type, source } = session.orphans[index];
      await act.add(type, session.selected, source);
      session.orphans.splice(index, 1);
    }
    return {
      act,
      attach,
      restore,
      session,
      tool,
      now: (name) => inTurn(() => tool(name)),
      position: (id) => session.order.indexOf(id) + 1,
      staleCount: computed(() => Object.keys(session.stale).length),
    };
  },
};
