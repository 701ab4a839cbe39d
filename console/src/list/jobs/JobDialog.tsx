// Asks before a job starts. Where the links are not all on the screen, or are to be erased, it counts them first.

import { useRef, useState } from "preact/hooks";
import { api, randomToken } from "../../api/client";
import { asProblem, Problem } from "../../api/problem";
import type { Job, Link, Schemas } from "../../api/types";
import { counted, number, shortName } from "../../core/format";
import { sentenceOf } from "../../core/words";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { inWords } from "../filters";
import { changedAmong } from "../listing";
import type { Scope } from "../selection";
import { useDryRun } from "./dryRun";
import { Problems } from "./Problems";
import { follow } from "./running";
import { changeOf, TaskFields } from "./TaskFields";
import type { Task } from "./tasks";

const NAMES_SHOWN = 3;
const NOTHING_SENT = { body: "", key: "" };

interface Props {
  task: Task;
  scope: Scope;
  onStarted: () => void;
  onClose: () => void;
}

export function JobDialog({ task, scope, onStarted, onClose }: Props) {
  const { action } = task;
  // The list does not show a host's deleted links, but their owners could restore them.
  const takesDeleted = action === "disable" && scope.isAll && Boolean(scope.filters.host) && !scope.filters.state;
  const select = takesDeleted ? { ...scope.select, include_deleted: true } : scope.select;
  const isEdit = action === "edit";
  const mayPublishOrRemove = isEdit ? task.asks === "expires_at" : action !== "disable";
  const needsCount = scope.isAll || action === "erase";
  const [value, setValue] = useState("");
  // An edit can be tried only once its change is known.
  const [trial, setTrial] = useState<Schemas["NewJob"] | null>(needsCount && !isEdit ? { select, action } : null);
  const dryRun = useDryRun(trial);
  const sent = useRef(NOTHING_SENT);

  const count = scope.isAll ? dryRun.value?.matched : scope.rows.length;
  const title = `${task.verb} ${count ? counted(count, "link") : "all links that match"}`;
  const isUntried = needsCount && !trial;
  const isWaiting = trial !== null && !dryRun.value?.matched;

  function answer(next: string) {
    setValue(next);
    if (isEdit) setTrial(null);
  }

  async function submit() {
    const request = { select, action, change: changeOf(task, value) };
    if (isUntried) return setTrial(request);
    if (isWaiting) return;
    // The same request keeps its key, so that trying again after a lost answer starts no second job.
    const body = JSON.stringify(request);
    if (sent.current.body !== body) {
      if (mayPublishOrRemove) await refuseUnseenChanges(scope.rows);
      sent.current = { body, key: randomToken() };
    }
    const headers = { "idempotency-key": sent.current.key };
    const job = await api("post", "/v1/jobs", { body: request, headers }).catch((error) => {
      if (!asProblem(error).isInDoubt) sent.current = NOTHING_SENT; // so that the next try checks the links again
      throw error;
    });
    onClose();
    onStarted();
    follow(job, title);
  }

  const footer = (
    <footer>
      <Button label="Cancel" onClick={onClose} />
      <button type="submit" class={task.isGrave ? "danger" : "primary"} disabled={isWaiting}>
        {isUntried ? "Count the links" : task.label}
      </button>
    </footer>
  );
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={submit} footer={footer}>
        <div class="fields">
          <p class="hint">
            {scope.isAll ? `Every link ${inWords(scope.filters)}.` : namesOf(scope.rows)}
            {takesDeleted && " Deleted links are included."}
          </p>
          <p>{task.binds}</p>
          <TaskFields task={task} scope={scope} value={value} onChange={answer} />
          <div class="wide dry-run" aria-live="polite">
            {trial && !dryRun.problem && <Count job={dryRun.value} />}
            {trial && dryRun.problem && (
              <div class="line">
                <p class="error">The links could not be counted. {sentenceOf(dryRun.problem)}</p>
                <Button label="Try again" onClick={dryRun.reload} />
              </div>
            )}
          </div>
        </div>
      </Form>
    </Dialog>
  );
}

function Count({ job }: { job?: Job }) {
  const isRunning = !job || job.state === "running";
  if (job?.state === "cancelled") return <p class="error">The count was stopped. {job.detail}</p>;
  if (!job?.matched) return <p>{isRunning ? "Counting the links…" : "No link matches any more."}</p>;
  return (
    <>
      <p>
        <strong>This is for {counted(job.matched, "link")}.</strong> Nothing has been changed yet.
        {isRunning && ` Checked so far: ${number(job.done + job.failed)}.`}
      </p>
      <Problems job={job} title={`${counted(job.failed, "link")} cannot be changed`} />
    </>
  );
}

function namesOf(links: Link[]): string {
  const names = links.slice(0, NAMES_SHOWN).map((link) => shortName(link.short_url));
  const others = links.length - names.length;
  return others > 0 ? `${names.join(", ")} and ${number(others)} more` : names.join(", ");
}

/** A job knows no versions, so this keeps it from publishing or removing what the person has not seen. */
async function refuseUnseenChanges(rows: Link[]): Promise<void> {
  const changed = await changedAmong(rows).catch(() => {
    throw new Problem({ detail: "The links could not be checked, so nothing was started. Try again." });
  });
  if (changed.length === 0) return;
  const detail = `Nothing was started, because someone has changed ${namesOf(changed)}. Cancel, and look at the rows again.`;
  throw new Problem({ detail });
}
