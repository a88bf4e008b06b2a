// A cell's history, and a conflict between the person's draft and the agent's edit.
import { keepMine, revert, takeTheirs } from "./actions.js";
import { asked } from "./controls.js";
import { session } from "./session.js";

const Difference = {
  props: ["lines"],
  template: `<div class="difference"><div v-for="[kind, text] in lines" :class="kind">{{ text }}</div></div>`,
};

export const Conflict = {
  props: ["cell"],
  components: { Difference },
  template: `
    <section class="tray conflict" role="alert">
      <header>
        <Icon name="call_split" />
        <b>{{ t('This cell changed while you were editing it.') }}</b>
        <span class="dim grow">{{ t('− theirs, + yours') }}</span>
        <Action class="outlined" :label="t('Take theirs')" @click="takeTheirs(cell)" />
        <Action class="primary" :label="t('Keep mine')" @click="keepMine(cell)" />
      </header>
      <Difference :lines="lines" />
    </section>`,
  setup(props) {
    const lines = asked(
      () => ["difference", { before: props.cell.source, after: props.cell.draft }],
      [],
    );
    return { lines, keepMine, takeTheirs };
  },
};

export const History = {
  props: ["cell"],
  components: { Difference },
  template: `
    <section class="tray history">
      <p v-if="changes?.length === 0" class="dim">{{ t('This cell has not been edited.') }}</p>
      <article v-for="change in changes">
        <header>
          <b v-if="change.by">{{ change.by === 'person' ? t('You') : t('Agent') }}</b>
          <span class="grow">{{ change.reason ?? (change.action === 'revert' ? t('Reverted') : '') }}</span>
          <span class="dim">{{ when(change.at) }}</span>
          <Action icon="undo" :label="t('Revert to before this')" @click="revert(cell, change.index)" />
        </header>
        <Difference :lines="change.lines" />
      </article>
    </section>`,
  setup(props) {
    const question = () => ["history", { session: session.name, cell: props.cell.id }];
    return { changes: asked(question, null, [() => props.cell.version]), revert };
  },
};
