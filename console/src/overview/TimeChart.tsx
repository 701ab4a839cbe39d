// Clicks or visitors over time. It is read by pointer, with the arrow keys, or as a table.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { capital, counted, number } from "../core/format";
import type { Figures } from "./figures";
import { bucketNamer, datesText } from "./period";
import { drawPlot, type Plot } from "./plot";
import type { Metric } from "./Totals";

interface Point {
  label: string;
  clicks: number;
  visitors: number;
  isUnfinished?: boolean;
}

/** A bucket, and the one in the same place of the period before. */
interface Pair {
  now: Point;
  before?: Point;
}

const NOUNS = { clicks: "click", visitors: "visitor" };

export function TimeChart({ figures, metric }: { figures: Figures; metric: Metric }) {
  const pairs = useMemo(() => pairsOf(figures), [figures]);
  const { isRunning, span } = figures.period;
  return (
    <div class="report-chart">
      <Canvas pairs={pairs} metric={metric} />
      <p class="report-legend hint">
        <span>{capital(metric)}</span>
        {isRunning && <span class="unfinished">{span.bucket === "day" ? "Today" : "This hour"} so far</span>}
        <LegendOfBefore figures={figures} />
      </p>
      <PairTable pairs={pairs} />
    </div>
  );
}

function LegendOfBefore({ figures: { period, compared } }: { figures: Figures }) {
  if (!period.comparison) return null;
  if (!compared) return <>The period before could not be loaded.</>;
  const { before } = period.comparison;
  const when = before.bucket === "day" ? datesText(before) : "the same hours a day before";
  return <span class="before">Compared with {when}</span>;
}

function pairsOf({ report, compared, period }: Figures): Pair[] {
  const nameOf = bucketNamer(period.span);
  const [points = [], earlier = []] = [report, compared?.before].map((found) =>
    found?.series.map(({ start, clicks, visitors }) => ({ label: nameOf(start), clicks, visitors })),
  );
  return points.map((point, index) => {
    const isUnfinished = period.isRunning && index === points.length - 1;
    return { now: { ...point, isUnfinished }, before: earlier[index] };
  });
}

function headingOf({ label, isUnfinished }: Point): string {
  return isUnfinished ? `${label}, so far` : label;
}

function Canvas({ pairs, metric }: { pairs: Pair[]; metric: Metric }) {
  const place = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot | null>(null);
  const [pointed, setPointed] = useState(Number.POSITIVE_INFINITY);
  const last = pairs.length - 1;
  const chosen = Math.min(pointed, last);

  useLayoutEffect(() => {
    if (!place.current) return;
    const lines = {
      labels: pairs.map(({ now }) => now.label),
      counts: pairs.map(({ now }) => now[metric]),
      before: pairs.map(({ before }) => before?.[metric] ?? null),
      endsUnfinished: pairs.some(({ now }) => now.isUnfinished),
    };
    plot.current = drawPlot(place.current, lines, setPointed);
    return plot.current.remove;
  }, [pairs, metric]);

  function step(event: KeyboardEvent) {
    const targets: Record<string, number> = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: last };
    const target = targets[event.key];
    if (target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const index = Math.min(Math.max(target, 0), last);
    setPointed(index);
    plot.current?.point(index);
  }

  const { now, before } = pairs[chosen] ?? {};
  const textOf = (point?: Point) => point && `${headingOf(point)}: ${counted(point[metric], NOUNS[metric])}`;
  const share = `${(100 * chosen) / Math.max(last, 1)}%`;
  return (
    <div
      class="report-plot"
      role="slider"
      tabIndex={0}
      aria-label={`${capital(metric)} over time`}
      aria-valuemin={0}
      aria-valuemax={last}
      aria-valuenow={chosen}
      aria-valuetext={textOf(now)}
      onKeyDown={step}
    >
      <div ref={place} />
      <p class="report-tip" style={{ left: share, translate: `-${share}` }}>
        <b>{textOf(now)}</b>
        <span>{textOf(before)}</span>
      </p>
    </div>
  );
}

function PairTable({ pairs }: { pairs: Pair[] }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Show as a table</summary>
      {isOpen && (
        <table class="report-table" aria-label="Clicks and visitors over time">
          <thead>
            <tr>
              {["When", "Clicks", "Visitors", "Clicks before", "Visitors before"].map((heading) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {pairs.map(({ now, before }, index) => (
              <tr key={index}>
                <th scope="row">{headingOf(now)}</th>
                <td>{number(now.clicks)}</td>
                <td>{number(now.visitors)}</td>
                <td>{number(before?.clicks)}</td>
                <td>{number(before?.visitors)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </details>
  );
}
