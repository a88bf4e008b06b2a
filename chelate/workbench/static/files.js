// The notebook's name, with opening and saving.
import { command } from "./actions.js";
import { nameOf } from "./keys.js";
import { hasDrafts, isScratch, session, tool } from "./session.js";
import { computed, ref, watchEffect } from "./vue.js";

export default {
  template: `
    <button class="file" :title="t('Save as')" @click="dialog = 'save'">
      <span class="clipped">{{ isScratch() ? t('Untitled') : session.path }}</span>
      <i v-if="unsaved" class="dot unsaved" :title="t('Unsaved changes')"></i>
    </button>
    <Action bare icon="folder_open" :label="t('Open')" @click="browse" />
    <Action bare icon="save" :label="t('Save')" @click="save" />
    <Modal v-if="dialog === 'save'" :heading="t('Save as')" @close="dialog = null">
      <Prompt :hint="t('A path in the workspace')" :initial="isScratch() ? '' : session.path" :label="t('Save')"
          @answer="finish('nb_save', { path: $event })" />
    </Modal>
    <Modal v-if="dialog === 'open'" :heading="t('Open a notebook')" @close="dialog = null">
      <p class="dim">{{ t('It takes the place of this one in the session, with a new kernel.') }}</p>
      <input v-model="filter" class="wide" :placeholder="t('Filter, or type a path')"
          @keydown.enter.prevent="finish('nb_open', { path: matching[0] ?? filter })">
      <div v-for="path in matching" class="choice">
        <Action icon="description" :label="path" @click="finish('nb_open', { path })" />
      </div>
      <footer><Action class="outlined" icon="add" :label="t('New notebook')" @click="finish('nb_new')" /></footer>
    </Modal>`,
  setup() {
    const [dialog, notebooks, filter] = [ref(null), ref([]), ref("")];
    const matching = computed(() =>
      notebooks.value.filter((path) => path.toLowerCase().includes(filter.value.toLowerCase())),
    );
    const unsaved = computed(() => session.unsaved || hasDrafts());

    async function browse() {
      notebooks.value = (await tool("nb_list")).notebooks;
      [filter.value, dialog.value] = ["", "open"];
    }

    async function finish(name, args) {
      await command(name, args);
      dialog.value = null;
    }

    const save = () => (isScratch() ? (dialog.value = "save") : command("nb_save"));
    addEventListener(
      "keydown",
      (event) => nameOf(event) === "Ctrl+s" && (event.preventDefault(), save()),
    );
    addEventListener("beforeunload", (event) => hasDrafts() && event.preventDefault());
    watchEffect(
      () =>
        (document.title = `${unsaved.value ? "● " : ""}${session.path.split("/").at(-1)} · Chelate`),
    );
    return { browse, dialog, filter, finish, isScratch, matching, save, session, unsaved };
  },
};
