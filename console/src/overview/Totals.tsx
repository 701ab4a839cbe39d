import { hrefWith, replace } from "../core/address";
import { number } from "../core/format";
import type { Figures } from "./figures";

export type Metric = "clicks" | "visitors";

type TotalName = Metric | "bots" | "refused";

const LABELS = { clicks: "Clicks", visitors: "Visitors", bots: "By bots", refused: "Turned away" };
const MEANINGS =
  "Visitors are people, each counted once a day. Bots are crawlers and chat previews, and are in no other figure. " +
  "A visit is turned away while its link is not working.";

const percent = new Intl.NumberFormat([], { style: "percent", signDisplay: "exceptZero" });

/** Shows the totals with their change. The first two choose what the chart draws. */
export function Totals({ figures, metric }: { figures: Figures; metric: Metric }) {
  const { period, compared } = figures;
  const choice = (name: Metric) => (
    <button
      type="button"
      class="report-total"
      aria-pressed={metric === name}
      onClick={() => replace(hrefWith({ chart: name === "clicks" ? undefined : name }))}
    >
      <Total name={name} figures={figures} />
    </button>
  );
  return (
    <>
      <div class="report-totals">
        {choice("clicks")}
        {choice("visitors")}
        <p class="report-total">
          <Total name="bots" figures={figures} />
        </p>
        <p class="report-total">
          <Total name="refused" figures={figures} />
        </p>
      </div>
      <p class="hint">
        {compared && period.isRunning && `The changes compare finished ${period.span.bucket}s only. `}
        {MEANINGS}
      </p>
    </>
  );
}

interface TotalProps {
  name: TotalName;
  figures: Figures;
}

function Total({ name, figures }: TotalProps) {
  return (
    <>
      <span class="hint">{LABELS[name]}</span> <strong>{number(figures.report[name])}</strong>{" "}
      <Change name={name} figures={figures} />
    </>
  );
}

function Change({ name, figures: { report, compared } }: TotalProps) {
  if (!compared) return null;
  const total = report[name];
  const finished = compared.finished[name];
  const before = compared.before[name];
  if (before === 0 && total > 0) return <span class="hint">None before</span>;
  if (finished === before) return <span class="hint">No change</span>;
  const isGoal = name === "clicks" || name === "visitors";
  const trend = finished > before ? "rise" : "fall";
  return (
    <span class="hint">
      <b class={isGoal ? trend : undefined}>{percent.format(finished / before - 1)}</b> from {number(before)}
      {finished !== total && ` to ${number(finished)}`}
    </span>
  );
}
