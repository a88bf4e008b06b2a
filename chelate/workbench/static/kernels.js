// Choosing this session's kernel, and the list of every session's.
import { command } from "./actions.js";
import { asked } from "./controls.js";
import { t } from "./preferences.js";
import { ask } from "./service.js";
import { attach, session } from "./session.js";
import { computed, ref } from "./vue.js";
import { look, workspace } from "./workspace.js";

const stateName = (state) =>
  ({ "not started": t("not started"), idle: t("idle"), busy: t("busy"), dead: t("dead") })[state];

export const KernelPicker = {
  template: `
    <button class="kernel" :title="t('Choose a kernel')" @click="open = true">
      <i :class="['dot', session.kernel]"></i>
      <span class="clipped">{{ current?.display_name ?? t('Kernel') }}</span>
      <span class="dim">{{ stateName(session.kernel) }}</span>
    </button>
    <Modal v-if="open" :heading="t('Choose a kernel')" @close="open = false">
      <p class="dim">{{ t('Choosing one restarts the kernel.') }}</p>
      <div v-for="kernel in choices.kernels" class="choice">
        <button :disabled="!kernel.hasIpykernel" @click="choose(kernel)">
          <Icon :name="kernel.selected ? 'radio_button_checked' : 'radio_button_unchecked'" />
          <b>{{ kernel.display_name }}</b><span class="dim clipped">{{ kernel.executable }}</span>
        </button>
        <code v-if="kernel.install_hint" class="hint">{{ kernel.install_hint }}</code>
      </div>
    </Modal>`,
  setup() {
    const open = ref(false);
    const request = () => [
      "tool",
      { session: session.name, name: "nb_kernel_list", arguments: {} },
    ];
    const choices = asked(() => !session.closed && request(), { kernels: [] }, [
      open,
      () => session.kernelChanges,
    ]);
    async function choose({ id }) {
      open.value = false;
      await command("nb_kernel_select", { id });
    }
    const current = computed(() => choices.value.kernels.find((kernel) => kernel.selected));
    return { open, choices, choose, current, session, stateName };
  },
};

export const Kernels = {
  template: `
    <p v-if="!workspace.sessions.length" class="empty">{{ t('No session is open.') }}</p>
    <article v-for="each in workspace.sessions" :key="each.root + each.name" class="entry" :data-session="each.name">
      <header>
        <i :class="['dot', each.kernel_state]"></i><b class="clipped">{{ each.name }}</b>
        <span class="dim grow">{{ stateName(each.kernel_state) }}</span>
        <span v-if="each.pid">{{ Math.round(each.memory_bytes / 1e6).toLocaleString() }} MB</span>
        <Action bare icon="power_settings_new" :label="t('Close the session')" @click="closing = each" />
      </header>
      <p class="dim clipped" :title="each.root">{{ each.root === workspace.root ? '' : each.root + '/' }}{{ each.notebook }}</p>
      <footer>
        <label class="grow">{{ t('CPU cores') }}
          <input :placeholder="t('any')" pattern="[\\d, ]*" size="8" :defaultValue.prop="each.cores.join(', ')" @change="pin(each, $event.target)">
        </label>
        <Action v-if="each.root === workspace.root && each.name !== session.name" :label="t('Watch')" @click="attach(each.name)" />
      </footer>
    </article>
    <Modal v-if="closing" :heading="t('Close {0}?', closing.name)" @close="closing = null">
      <p>{{ t('Its notebook is saved. Its variables and its shell are lost.') }}</p>
      <footer>
        <Action class="outlined" :label="t('Cancel')" @click="closing = null" />
        <Action class="primary" :label="t('Close')" @click="close(closing)" />
      </footer>
    </Modal>`,
  setup() {
    const closing = ref(null);
    async function pin({ root, name }, field) {
      if (!field.reportValidity()) return;
      await ask("pin", {
        root,
        session: name,
        cores: (field.value.match(/\d+/g) ?? []).map(Number),
      });
      await look();
    }
    async function close({ root, name }) {
      closing.value = null;
      session.closed ||= root === workspace.root && name === session.name;
      await ask("close", { root, session: name });
      await look();
    }
    return { attach, close, closing, pin, session, stateName, workspace };
  },
};
