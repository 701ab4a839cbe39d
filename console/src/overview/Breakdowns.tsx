import type { Schemas } from "../api/types";
import { address, hrefOf, hrefWith } from "../core/address";
import { shortName } from "../core/format";
import { hasScope } from "../core/rights";
import { type DimensionName, dimension, dimensionNames, type FilterName, filtersIn, isFilterable } from "./dimensions";
import type { Figures } from "./figures";
import { type Share, Shares } from "./Shares";

type Counts = Record<string, number>;

/** Shows the top links, a split's variants, and a card for each dimension that has something to tell. */
export function Breakdowns({ figures, isStale }: { figures: Figures; isStale: boolean }) {
  const { report, filters, linkId } = figures;

  function filterBy(name: FilterName, value: string): Pick<Share, "href" | "isFilter"> {
    const isFilter = filters[name] === value;
    // A report takes one tag. Another would replace it, and show more clicks than its row has.
    if (name === "tag" && filters.tag && !isFilter) return {};
    return { isFilter, href: hrefWith({ [name]: isFilter ? undefined : value }) };
  }

  function rowOfLink({ id, short_url: shortUrl, title, clicks }: Schemas["TopLink"]): Share {
    if (!shortUrl) return { key: id, label: "A link that is gone", clicks };
    const page = hasScope("links:read") ? pageOf(id) : undefined;
    return { key: id, label: shortName(shortUrl), detail: title, clicks, page, ...filterBy("link", id) };
  }

  function cardOf(name: DimensionName) {
    const counts = report.by[name];
    if (!isTelling(name, counts)) return null;
    const { title, hint, nameOf } = dimension(name);
    const rows = largestFirst(counts).map(([value, clicks], _, all) => ({
      key: value,
      label: nameOf(value),
      clicks,
      ...(isFilterable(name, value, all.length) && filterBy(name, value)),
    }));
    return <Shares key={name} title={title} hint={hint} rows={rows} total={report.clicks} />;
  }

  const links = linkId ? [] : report.top.map(rowOfLink);
  const variants = largestFirst(report.by.variant).map(([variant, clicks]) => ({
    key: variant,
    label: variant === "other" ? "Earlier addresses" : variant,
    clicks,
  }));
  return (
    <div class="report-breakdowns" aria-busy={isStale || undefined}>
      {links.length > 0 && <Shares title="Top links" rows={links} total={report.clicks} wide />}
      {variants.length > 0 && <Shares title="Variants" hint="Split test" rows={variants} total={report.clicks} wide />}
      {dimensionNames(linkId !== undefined).map(cardOf)}
    </div>
  );
}

/** Returns the address of a link's page with this report's period and filters, so that it shows the row's clicks. */
function pageOf(linkId: string): string {
  const { query } = address.value;
  const { period, from, to } = query;
  return hrefOf(`/links/${linkId}`, { period, from, to, ...filtersIn(query, true) });
}

/** Sorts the counts again, since JavaScript puts the keys that are numbers first. */
function largestFirst(counts: Counts): [string, number][] {
  return Object.entries(counts).sort((one, other) => other[1] - one[1]);
}

function isTelling(name: DimensionName, counts: Counts): boolean {
  const values = Object.keys(counts);
  if (name === "owner" || name === "domain") return values.length > 1;
  if (name.startsWith("utm_")) return values.some((value) => value !== "none");
  return values.length > 0;
}
