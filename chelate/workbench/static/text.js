// A stream or a traceback: coloured as a terminal would, and folded if it is long.
import { computed, ref } from "./vue.js";

const FOLD_ABOVE = 40;
const [HEAD, TAIL] = [8, 16];
const WIDEST = 10_000;
const ESCAPE = /(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)))/;
const FRAME = /^\s*(?:Cell |Input |File <?)?In ?\[(\d+)\](?:, line |:)(\d+)/;

function restyled(style, escape) {
  const codes = escape.slice(2, -1).split(";").map(Number);
  let { colour, bold } = style;
  while (codes.length) {
    const code = codes.shift();
    if (code === 38 || code === 48) {
      const [space, shade] = codes.splice(0, codes[0] === 5 ? 2 : 4);
      if (code === 38) colour = space === 5 && shade < 16 ? shade % 8 : undefined;
    } else if (code % 60 >= 30 && code % 60 <= 37) colour = code % 10;
    if (code === 0 || code === 39) colour = undefined;
    if (code === 0 || code === 1 || code === 22) bold = code === 1;
  }
  return { colour, bold };
}

/** Runs of text in one style. In a traceback, a frame in a cell is a run of its own. */
function runsOf(text, isTraceback) {
  const runs = [];
  let style = {};
  for (const line of isTraceback ? text.split(/^/m) : [text]) {
    const pieces = line.split(ESCAPE);
    const plain = pieces.filter((_, index) => index % 2 === 0).join("");
    const frame = isTraceback && FRAME.exec(plain);
    if (frame)
      runs.push(
        { text: frame[0], frame: [+frame[1], +frame[2]] },
        { text: plain.slice(frame[0].length) },
      );
    pieces.forEach((piece, index) => {
      if (index % 2) style = piece.endsWith("m") ? restyled(style, piece) : style;
      else if (piece && !frame)
        runs.push({ text: piece, style: [`ansi-${style.colour}`, { bold: style.bold }] });
    });
  }
  return runs;
}

export default {
  props: ["text", "isTraceback"],
  emits: ["frame"],
  template: `
    <div class="text" :class="{ open }">
      <template v-for="(part, index) in parts">
        <button v-if="index" class="fold" @click="open = true">{{ t('Show {0} more lines', hidden.toLocaleString()) }}</button>
        <pre><template v-for="run in part"><a v-if="run.frame" href="#" @click.prevent="$emit('frame', ...run.frame)">{{ run.text }}</a><span v-else :class="run.style">{{ run.text }}</span></template></pre>
      </template>
      <button v-if="open" class="fold" @click="open = false">{{ t('Fold') }}</button>
    </div>`,
  setup(props) {
    const open = ref(false);
    const lines = computed(() => props.text.replace(/\n$/, "").split("\n"));
    const hidden = computed(() => lines.value.length - HEAD - TAIL);
    const parts = computed(() => {
      const all = lines.value.map((line) =>
        line.length > WIDEST ? `${line.slice(0, WIDEST)}…` : line,
      );
      const folded = !open.value && all.length > FOLD_ABOVE;
      const pieces = folded ? [all.slice(0, HEAD), all.slice(-TAIL)] : [all];
      return pieces.map((piece) => runsOf(piece.join("\n"), props.isTraceback));
    });
    return { open, hidden, parts };
  },
};
