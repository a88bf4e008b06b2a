// The small parts that every view uses.
import { ask } from "./service.js";
import { onMounted, ref, watch } from "./vue.js";

export const Icon = {
  props: ["name"],
  template: `<i class="icon" :data-name="name" aria-hidden="true"></i>`,
};

/** `bare` shows the icon alone. */
export const Action = {
  props: { icon: String, label: String, bare: Boolean },
  template: `
    <button type="button" :title="bare ? label : null" :aria-label="label">
      <Icon v-if="icon" :name="icon" /><span v-if="!bare">{{ label }}</span>
    </button>`,
};

export const Modal = {
  props: ["heading"],
  emits: ["close"],
  template: `
    <dialog ref="dialog" @close="$emit('close')" @mousedown.self="dialog.close()">
      <div><h2 v-if="heading">{{ heading }}</h2><slot /></div>
    </dialog>`,
  setup() {
    const dialog = ref();
    onMounted(() => dialog.value.showModal());
    return { dialog };
  },
};

/** Asks for one line of text. */
export const Prompt = {
  props: ["hint", "label", "initial"],
  emits: ["answer", "cancel"],
  template: `
    <form class="prompt" @submit.prevent="text.trim() && $emit('answer', text.trim())" @keydown.esc="$emit('cancel')">
      <input ref="field" v-model="text" :placeholder="hint" :aria-label="hint" maxlength="4000">
      <button class="primary" :disabled="!text.trim()">{{ label }}</button>
    </form>`,
  setup(props) {
    const field = ref();
    onMounted(() => field.value.focus());
    return { field, text: ref(props.initial ?? "") };
  },
};

/** The answer to the `[name, parameters]` that `question` gives, renewed when it or a cue changes. */
export function asked(question, initial, cues = []) {
  const answer = ref(initial);
  const askAgain = async ([request], _, onStale) => {
    let stale = false;
    onStale(() => (stale = true));
    const reply = request && (await ask(...request));
    if (request && !stale) answer.value = reply;
  };
  watch([question, ...cues], askAgain, { immediate: true });
  return answer;
}
