// The pipeline: its progress, its findings, and the decisions that are a person's to take.
import { command } from "./actions.js";
import { t } from "./preferences.js";
import { ask } from "./service.js";
import { isScratch, session } from "./session.js";
import { computed, ref } from "./vue.js";
import { look, running, workspace } from "./workspace.js";

async function decide(name, parameters) {
  await ask(name, parameters);
  await look();
}

const Proposal = {
  props: ["proposal"],
  template: `
    <footer class="proposal">
      <Icon name="auto_awesome" />
      <span class="grow"><b>{{ t('The agent proposes a waiver:') }}</b> {{ proposal.reason }}</span>
      <Action class="outlined" :label="t('Refuse')" @click="decide('refuse', { fingerprint: proposal.fingerprint })" />
      <Action class="primary" :label="t('Accept')" @click="decide('waive', { fingerprint: proposal.fingerprint, reason: proposal.reason })" />
    </footer>`,
  setup: () => ({ decide }),
};

const Finding = {
  props: ["finding", "proposal", "accepted"],
  components: { Proposal },
  template: `
    <article :class="['finding', kind]">
      <header>
        <span class="badge">{{ { error: t('error'), warning: t('warning'), unchecked: t('unchecked'), waived: t('waived') }[kind] }}</span>
        <code>{{ finding.place }}</code>
        <span class="dim grow">{{ finding.gate }}/{{ finding.rule }}</span>
        <Action v-if="finding.negotiable && kind !== 'waived' && !proposal" :label="t('Waive…')" @click="waiving = !waiving" />
      </header>
      <p>{{ finding.message }}</p>
      <div v-if="finding.lines.length" class="source">
        <div v-for="line in finding.lines" :class="{ flagged: line.flagged }"><i>{{ line.number }}</i><span>{{ line.text }}</span></div>
      </div>
      <p v-if="finding.hint"><b>{{ t('Fix:') }}</b> {{ finding.hint }}</p>
      <p v-if="accepted && !finding.waived" class="dim">{{ t('The waiver counts from the next run.') }}</p>
      <Proposal v-else-if="proposal" :proposal="proposal" />
      <Prompt v-else-if="waiving" :hint="t('Why is this acceptable?')" :label="t('Waive')" @cancel="waiving = false"
          @answer="decide('waive', { fingerprint: finding.fingerprint, reason: $event })" />
    </article>`,
  setup(props) {
    const kind = computed(() =>
      props.finding.waived || props.accepted ? "waived" : props.finding.severity,
    );
    return { decide, kind, waiving: ref(false) };
  },
};

const Notice = {
  props: ["heading", "lines"],
  template: `<section v-if="lines.length" class="notice"><b>{{ heading }}</b><ul><li v-for="line in lines">{{ line }}</li></ul><slot /></section>`,
};

export default {
  components: { Finding, Notice, Proposal },
  template: `
    <div class="gates">
      <nav class="toolbar">
        <Action v-if="running" class="outlined" icon="stop" :label="t('Cancel the run')" @click="decide('cancel', { flow_run_id })" />
        <Action v-else class="primary" icon="play_arrow" :label="t('Run the pipeline')" :disabled="starting" @click="start" />
        <label><input type="checkbox" v-model="force"> {{ t('Ignore the cache') }}</label>
        <span class="grow"></span>
        <Action icon="download" :label="t('Save the report')" :disabled="!report" @click="download" />
        <Action icon="open_in_new" :label="t('Prefect UI')" @click="askPrefect" />
      </nav>
      <div class="columns">
        <div class="verdicts">
          <div v-for="row in rows" :class="['verdict', row.status, { vacant: row.vacant }]">
            <Icon :name="MARKS[row.vacant ? 'skipped' : row.status] ?? 'sync'" /><b>{{ row.skill }}</b><span class="dim">{{ row.reason }}</span>
          </div>
        </div>
        <div class="findings">
          <h1 v-if="running">{{ t('Running…') }}</h1>
          <template v-else>
            <Notice class="error" :heading="t('The run could not be followed to its end')" :lines="[workspace.progress?.problem].filter(Boolean)" />
            <header v-if="report" :class="report.status">
              <h1>{{ { PASS: t('PASS'), UNVERIFIED: t('UNVERIFIED'), FAIL: t('FAIL') }[report.status] }}</h1>
              <p>{{ report.outcome }} <span class="dim">{{ when(report.finished) }} {{ report.intent }}</span></p>
            </header>
            <p v-else class="empty">{{ t('The pipeline has not run in this workspace.') }}</p>
            <Notice v-if="held" class="held" :heading="t('The run {0} waits for your approval', held.run)" :lines="[...held.blocked_by, ...held.weaker]">
              <Action class="primary" icon="verified" :label="t('Approve and promote')" @click="decide('approve', { run: held.run })" />
            </Notice>
            <article v-for="proposal in otherProposals" class="finding">
              <header><code>{{ proposal.path }}</code><span class="dim">{{ proposal.skill }}/{{ proposal.rule }}</span></header>
              <Proposal :proposal="proposal" />
            </article>
            <template v-if="report">
              <Notice v-if="held?.run !== report.run" class="error" :heading="t('Weaker checks than at the last promotion')" :lines="report.weaker" />
              <Notice class="unchecked" :heading="t('Not verified')" :lines="report.unverified" />
              <Finding v-for="finding in report.findings" :key="finding.fingerprint" :finding="finding"
                  :proposal="proposalFor(finding)" :accepted="workspace.gates.waived.includes(finding.fingerprint)" />
              <p v-if="report.more" class="dim">{{ t('The JSON report has {0} more.', report.more) }}</p>
            </template>
          </template>
        </div>
      </div>
      <Modal v-if="prefect" :heading="t('Prefect UI')" @close="prefect = null">
        <p v-if="prefect.password">{{ t('It asks for a password, which this link copies to your clipboard.') }}</p>
        <footer><a class="primary" :href="prefect.url + (flow_run_id ? '/runs/flow-run/' + flow_run_id : '')" target="_blank"
            rel="noopener" @click="copyPassword">{{ t('Open') }}</a></footer>
      </Modal>
    </div>`,
  setup() {
    const [force, starting, prefect] = [ref(false), ref(false), ref(null)];
    const report = computed(() => workspace.gates.report);
    const rows = computed(() => {
      if (running.value) {
        return Object.values(workspace.progress.turns).map(({ skill, event, text }) =>
          event === "finished"
            ? { skill, status: text }
            : { skill, status: "running", reason: text },
        );
      }
      const { gates = [], skipped = [] } = report.value ?? {};
      return [
        ...gates,
        ...skipped.map((skill) => ({ skill, status: "skipped", reason: t("skipped") })),
      ];
    });
    const same = (one) => (other) => one.fingerprint === other.fingerprint;

    async function start() {
      starting.value = true;
      try {
        if (!session.closed && !isScratch()) await command("nb_save");
        await decide("start", { force: force.value });
      } finally {
        starting.value = false;
      }
    }

    async function download() {
      const href = URL.createObjectURL(
        new Blob([await ask("report_page")], { type: "application/octet-stream" }),
      );
      Object.assign(document.createElement("a"), {
        href,
        download: `report_${report.value.run}.html`,
      }).click();
      URL.revokeObjectURL(href);
    }

    return {
      ...{ decide, download, force, prefect, report, rows, running, start, starting, workspace },
      MARKS: {
        PASS: "check_circle",
        UNVERIFIED: "help_outline",
        FAIL: "cancel",
        skipped: "remove_circle_outline",
      },
      held: computed(() => workspace.gates.held),
      flow_run_id: computed(() => (running.value ? workspace.progress : report.value)?.flow_run_id),
      proposalFor: (finding) => workspace.gates.proposals.find(same(finding)),
      otherProposals: computed(() =>
        workspace.gates.proposals.filter((p) => !report.value?.findings.some(same(p))),
      ),
      askPrefect: async () => (prefect.value = await ask("prefect")),
      copyPassword: () =>
        prefect.value.password && navigator.clipboard.writeText(prefect.value.password),
    };
  },
};
