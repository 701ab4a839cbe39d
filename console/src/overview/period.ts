// The period that a report covers, in the browser's time zone, and the one that it is compared with.

import type { Query } from "../core/address";
import { localTime } from "../core/format";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const USUAL = "30d";

export const CUSTOM = "custom";
export const LAST_HOURS = "24h";

const PRESETS = [
  { name: LAST_HOURS, label: "Last 24 hours", days: 1 },
  { name: "7d", label: "Last 7 days", days: 7 },
  { name: USUAL, label: "Last 30 days", days: 30 },
  { name: "90d", label: "Last 90 days", days: 90 },
  { name: "1y", label: "Last year", days: 365 },
];

export const PERIOD_CHOICES = [
  ...PRESETS.map(({ name, label }) => [name, label] as const),
  [CUSTOM, "Choose dates…"] as const,
];

/** A range as the API takes it: two dates that are both included, or two times of which the last is not. */
export interface Span {
  bucket: "hour" | "day";
  from: string;
  to: string;
}

/** The first and the last day, both included. */
export interface Dates {
  from: string;
  to: string;
}

export interface Period {
  name: string;
  /** The days that were chosen, which may go on into the future. */
  dates: Dates;
  /** What is reported. It ends with the present hour or day at the latest. */
  span: Span;
  /** Whether the span's last hour or day is still going on. */
  isRunning: boolean;
  /** The span's finished part, and an equal part of the period before. Null while no part is finished. */
  comparison: { finished: Span; before: Span } | null;
}

/** Returns the period that an address names. One that it does not know is the usual 30 days. */
export function periodOf({ period, from, to }: Query): Period {
  if (isDate(from) && isDate(to)) return ofDates(CUSTOM, { from, to });
  const { name = USUAL, days: length = 30 } = PRESETS.find((preset) => preset.name === period) ?? {};
  if (name === LAST_HOURS) return ofLastHours();
  const today = presentDay();
  return ofDates(name, { from: addDays(today, 1 - length), to: today });
}

/** Returns the part of an address that names a preset. */
export function presetQuery(name: string): Query {
  return { period: name === USUAL ? undefined : name, from: undefined, to: undefined };
}

export function isDate(text: string | undefined): text is string {
  return /^\d{4}-\d\d-\d\d$/.test(text ?? "") && !Number.isNaN(Date.parse(text ?? ""));
}

export const dateOf = (time: string | number): string => localTime(time).slice(0, 10);

/** Returns dates in words, such as "1 – 30 Mar 2030". */
export function datesText({ from, to }: Dates): string {
  const dates = new Intl.DateTimeFormat([], { dateStyle: "medium", timeZone: "UTC" });
  return dates.formatRange(new Date(from), new Date(to));
}

/** Returns a function that names a bucket by its start. */
export function bucketNamer({ bucket, from, to }: Span): (start: string) => string {
  const isLong = Date.parse(to) - Date.parse(from) > 180 * DAY_MS;
  const ofHour: Intl.DateTimeFormatOptions = { weekday: "short", hour: "numeric", minute: "2-digit" };
  const ofDay: Intl.DateTimeFormatOptions = { month: "short", day: "numeric", year: isLong ? "numeric" : undefined };
  const names = new Intl.DateTimeFormat([], bucket === "hour" ? ofHour : ofDay);
  return (start) => names.format(new Date(start));
}

function ofDates(name: string, dates: Dates): Period {
  const { from } = dates;
  const today = presentDay();
  if (from > today) return { name, dates, span: days(from, dates.to), isRunning: false, comparison: null };
  if (from === today && dates.to >= today) {
    return ofHours(name, dates, firstHourOf(today), firstHourOf(addDays(today, -1)));
  }

  const isRunning = dates.to >= today;
  const to = isRunning ? today : dates.to;
  const lastFinished = isRunning ? addDays(today, -1) : to;
  const length = (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
  const finished = days(from, lastFinished);
  const before = days(addDays(from, -length), addDays(lastFinished, -length));
  return { name, dates, span: days(from, to), isRunning, comparison: { finished, before } };
}

function ofLastHours(): Period {
  const start = presentHour() + HOUR_MS - DAY_MS;
  const dates = { from: dateOf(start), to: presentDay() };
  return ofHours(LAST_HOURS, dates, start, start - DAY_MS);
}

/** Returns the period from `start` to the present hour. */
function ofHours(name: string, dates: Dates, start: number, startBefore: number): Period {
  const elapsed = presentHour() - start;
  const comparison = { finished: hours(start, elapsed), before: hours(startBefore, elapsed) };
  const span = hours(start, elapsed + HOUR_MS);
  return { name, dates, span, isRunning: true, comparison: elapsed > 0 ? comparison : null };
}

const days = (from: string, to: string): Span => ({ bucket: "day", from, to });

function hours(start: number, length: number): Span {
  return { bucket: "hour", from: new Date(start).toISOString(), to: new Date(start + length).toISOString() };
}

/** Returns the start of the zone's own hour, which in Kathmandu is at a quarter past in UTC. */
function presentHour(): number {
  const now = new Date();
  const onTheClock = now.getTime() - now.getTimezoneOffset() * 60_000;
  return now.getTime() - (onTheClock % HOUR_MS);
}

const presentDay = (): string => dateOf(Date.now());
const firstHourOf = (date: string): number => Date.parse(`${date}T00:00`);

function addDays(date: string, days: number): string {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}
