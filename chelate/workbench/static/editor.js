// A cell's source in CodeMirror, with completions from the kernel.
import * as CM from "./lib/codemirror/index.js";
import { preferences } from "./preferences.js";
import { session, tool } from "./session.js";
import { onBeforeUnmount, onMounted, ref, watch } from "./vue.js";

const fromService = CM.Annotation.define();
const themeOf = () => (preferences.theme === "dark" ? CM.themes.vscodeDark : CM.themes.vscodeLight);

async function completions(context) {
  const word = context.matchBefore(/[\p{L}_][\p{L}\d_]*\.?|[)\]]\./u);
  if (!(word || context.explicit) || session.kernel === "busy") return null;
  if (
    !context.explicit &&
    /Comment|String/.test(CM.syntaxTree(context.state).resolveInner(context.pos, -1).name)
  ) {
    return null;
  }
  // A kernel counts characters, where JavaScript counts halves of some.
  const code = context.state.doc.toString();
  const cursor = [...code.slice(0, context.pos)].length;
  const { matches, cursor_start } = await tool("session_complete", { code, cursor });
  const from = [...code].slice(0, cursor_start).join("").length;
  return { from, options: matches.map((label) => ({ label })), validFor: /^\.?[\p{L}\d_]*$/u };
}

// The bundle does not export the completion commands, but their keys reach them.
const press = (view, key, held) =>
  CM.runScopeHandlers(view, new KeyboardEvent("keydown", { key, ...held }), "editor");
const isChoosing = (view) => Boolean(view.dom.querySelector(".cm-tooltip-autocomplete"));

function tab(view) {
  const { head, empty } = view.state.selection.main;
  if (isChoosing(view)) return press(view, "Enter");
  const afterWord = empty && /\S/.test(view.state.sliceDoc(Math.max(head - 1, 0), head));
  return afterWord ? press(view, " ", { ctrlKey: true }) || true : CM.indentMore(view);
}

export default {
  props: ["modelValue", "language", "completes"],
  emits: ["update:modelValue", "leave", "escape"],
  template: `<div ref="host" class="editor"></div>`,
  setup(props, { emit, expose }) {
    const host = ref();
    const [theme, syntax] = [new CM.Compartment(), new CM.Compartment()];
    const fromKernel = [{ autocomplete: completions }];
    let view;

    /** Says whether the key is taken. An open list of completions has the first claim to it. */
    function handOver(...event) {
      if (isChoosing(view)) return false;
      emit(...event);
      return true;
    }

    const leave = (step) => () => {
      const cursor = view.state.selection.main;
      const atEdge = cursor.head === (step < 0 ? 0 : view.state.doc.length);
      return cursor.empty && atEdge && handOver("leave", step);
    };
    const keys = [
      { key: "Tab", run: tab, shift: CM.indentLess },
      { key: "Escape", run: () => handOver("escape") },
      { key: "ArrowUp", run: leave(-1) },
      { key: "ArrowDown", run: leave(1) },
    ];

    function changed(update) {
      if (
        update.docChanged &&
        !update.transactions.some((change) => change.annotation(fromService))
      ) {
        emit("update:modelValue", update.state.doc.toString());
      }
    }

    async function highlight(name) {
      const support = await CM.LanguageDescription.matchLanguageName(CM.languages, name)?.load();
      view.dispatch({ effects: syntax.reconfigure(support ?? []) });
    }

    onMounted(() => {
      const extensions = [
        CM.Prec.highest(CM.keymap.of(keys)),
        CM.basicSetup,
        CM.indentUnit.of("    "),
        CM.EditorView.lineWrapping,
        CM.EditorView.updateListener.of(changed),
        CM.EditorState.languageData.of(() => (props.completes ? fromKernel : [])),
        theme.of(themeOf()),
        syntax.of([]),
      ];
      view = new CM.EditorView({ parent: host.value, doc: props.modelValue, extensions });
      highlight(props.language);
    });
    onBeforeUnmount(() => view.destroy());
    watch(() => props.language, highlight);
    watch(themeOf, (chosen) => view.dispatch({ effects: theme.reconfigure(chosen) }));
    watch(
      () => props.modelValue,
      (insert) => {
        if (insert === view.state.doc.toString()) return;
        view.dispatch({
          changes: { from: 0, to: view.state.doc.length, insert },
          annotations: fromService.of(true),
        });
      },
    );

    expose({
      focus(number) {
        view.focus();
        if (!number) return;
        const line = view.state.doc.line(Math.min(number, view.state.doc.lines));
        const effects = CM.EditorView.scrollIntoView(line.from, { y: "center" });
        view.dispatch({ selection: { anchor: line.from, head: line.to }, effects });
      },
    });
    return { host };
  },
};
