// A cell's outputs.
import { jump } from "./actions.js";
import Markdown from "./markdown.js";
import { preferences } from "./preferences.js";
import { session } from "./session.js";
import LongText from "./text.js";
import { computed, ref } from "./vue.js";

// Linked from each frame, it would cost every table a request.
const sheet = await (await fetch("page.css")).text();

// Without `allow-scripts` nothing in the frame runs, and the page may still measure it.
const Sandbox = {
  props: ["html"],
  template: `
    <iframe sandbox="allow-same-origin" :srcdoc="page" :title="t('Output')" :style="{ height }" @load="measure"></iframe>
    <p v-if="/<script/i.test(html) && blank" class="dim">{{ t('This output needs scripts, which the workbench does not run.') }}</p>`,
  setup(props) {
    const [height, blank] = [ref("0"), ref(false)];
    const page = computed(
      () => `<!doctype html><html data-theme="${preferences.theme}" class="sandbox">
        <style>${sheet}</style><base target="_blank">${props.html}`,
    );
    function measure({ target }) {
      const root = target.contentDocument?.documentElement;
      if (!root) return;
      blank.value = !root.innerText.trim();
      const scrollbar = () => (root.scrollWidth > root.clientWidth ? 16 : 0);
      new target.contentWindow.ResizeObserver(
        () => (height.value = `${root.offsetHeight + scrollbar() + 1}px`),
      ).observe(root);
    }
    return { page, height, blank, measure };
  },
};

export default {
  props: ["cell"],
  components: { LongText, Markdown, Sandbox },
  template: `
    <div class="outputs">
      <p v-if="cell.omitted" class="dim">{{ t('{0} earlier outputs are not shown.', cell.omitted) }}</p>
      <div v-for="output in groups" :class="['output', output.kind]">
        <template v-if="output.kind === 'figures'">
          <button v-for="picture in output.pictures" :title="t('Zoom')" @click="zoomed = picture.url">
            <img :src="picture.url" :width="picture.width" :alt="t('Figure')">
          </button>
        </template>
        <Sandbox v-else-if="output.kind === 'html'" :html="output.html" />
        <Markdown v-else-if="output.kind === 'markdown'" :html="output.html" />
        <LongText v-else :text="output.text" :isTraceback="output.kind === 'error'" @frame="(...at) => jump(cell, ...at)" />
        <p v-if="wholeText(output)" class="dim">{{ t('The whole text is in {0}', wholeText(output)) }}</p>
      </div>
      <Modal v-if="zoomed" class="zoom" @close="zoomed = null" @click="zoomed = null"><img :src="zoomed" :alt="t('Figure')"></Modal>
    </div>`,
  setup(props) {
    const groups = computed(() => {
      const groups = [];
      for (const output of props.cell.outputs) {
        if (output.kind !== "picture") groups.push(output);
        else if (groups.at(-1)?.pictures) groups.at(-1).pictures.push(output);
        else groups.push({ kind: "figures", pictures: [output] });
      }
      return groups;
    });
    const wholeText = ({ kind, text }) =>
      kind.startsWith("std") &&
      text.includes("\n[... cut ...]\n") &&
      `${session.path.replace(/\.ipynb$/, "")}_files/${props.cell.id}.${kind}.txt`;
    return { groups, wholeText, jump, zoomed: ref(null) };
  },
};
