/** Correcting any of an incident's details, without undoing what someone else did meanwhile. */

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { path, type Tagged } from "../api/client";
import { useDraft } from "../api/drafts";
import { useAction, useTagged } from "../api/hooks";
import { isConflict } from "../api/problem";
import type { Incident } from "../api/types";
import { go } from "../router";
import { Button } from "../ui/Button";
import { Conflict, differences } from "../ui/Conflict";
import { Confirm } from "../ui/Confirm";
import { Awaiting, Failure, Screen } from "../ui/parts";
import { changeIncident } from "./changes";
import {
  correctionDraft,
  formOf,
  lacking,
  patchOf,
  rebased,
  surplus,
  type Correction,
} from "./form";
import { IncidentFields, useServices } from "./IncidentFields";
import { useFitTo, useFleet } from "./marks";
import { detailsInWords, nameOf, stateInWords } from "./words";

export function CorrectIncident({ id }: { id: string }): JSX.Element {
  const polled = useTagged<Incident>(path`incidents/${id}`, 1000);
  return polled.data ? (
    <CorrectionForm now={polled.data} />
  ) : (
    <Screen title="Correct the incident" back={["incidents", id]}>
      <Awaiting what={polled} />
    </Screen>
  );
}

function CorrectionForm({ now }: { now: Tagged<Incident> }): JSX.Element {
  const { id, drill } = now;
  const draft = useDraft<Correction>(correctionDraft(id), () => ({ seen: now, form: formOf(now) }));
  const { seen, form } = draft.value;
  const services = useServices();
  useFitTo(now, useFleet(useMemo(() => [now], [now])).data);
  const { busy, error, run, clear } = useAction();
  const [asking, setAsking] = useState<Tagged<Incident>>();

  const patch = patchOf(draft.value);
  const hasChanges = Object.keys(patch).length > 0;
  const isOvertaken = differences(detailsInWords(seen), detailsInWords(now)).length > 0;
  // The answer to the save may have been lost, or someone may have made the same correction.
  const isInForce =
    isOvertaken && hasChanges && !Object.keys(patchOf(rebased(draft.value, now))).length;
  const stoodDown = (incident: Incident): string[] =>
    surplus(incident, form.needs).map((one) => `${nameOf(one)} (${stateInWords(one)})`);
  const save = (shown: Tagged<Incident>): Promise<unknown> =>
    changeIncident(shown, {
      method: "PATCH",
      body: patch,
      restsOn: (one) => ({ ...detailsInWords(one), "To stand down": stoodDown(one).join(", ") }),
    });
  const leave = (): void => {
    draft.discard();
    go("incidents", id);
  };
  const resolve = (step: () => void) => (): void => {
    clear();
    step();
  };

  const whyNot =
    (now.state === "closed" && "The incident has been closed.") ||
    (isInForce && "There is nothing left to save.") ||
    (isOvertaken && "Someone else has changed it. Choose what to do, at the top.") ||
    lacking(form) ||
    (!hasChanges && "Nothing has been changed.");
  const isSaving = busy || asking !== undefined;
  const footer = (
    <>
      {isInForce && !isSaving ? (
        <p class="notice good" role="status">
          The incident already has these corrections.
        </p>
      ) : (
        <Failure error={isConflict(error) && isOvertaken ? undefined : error} />
      )}
      <div class="row">
        <Button busy={busy} onPress={leave}>
          {hasChanges && !isInForce ? "Discard" : "Go back"}
        </Button>
        <Button
          class={drill ? "primary" : "danger"}
          busy={busy}
          whyNot={!isSaving && whyNot}
          onPress={() => (stoodDown(now).length ? setAsking(now) : run(() => save(now), leave))}
        >
          Save and tell units
        </Button>
      </div>
    </>
  );
  return (
    <Screen title="Correct the incident" back={["incidents", id]} drill={drill} footer={footer}>
      {isOvertaken && !isInForce && (
        <Conflict seen={seen} now={now} words={detailsInWords}>
          {hasChanges && (
            <Button onPress={resolve(() => draft.set((old) => rebased(old, now)))}>
              Put mine on top
            </Button>
          )}
          <Button onPress={resolve(draft.discard)}>Start again from theirs</Button>
        </Conflict>
      )}
      <IncidentFields
        {...{ form, drill, services }}
        onChange={(fields) => draft.set((old) => ({ ...old, form: { ...old.form, ...fields } }))}
      />
      {asking && (
        <Confirm
          title="Stand units down?"
          drill={drill}
          verb="Save and stand down"
          onConfirm={() => save(asking).then(leave)}
          onClose={() => setAsking(undefined)}
        >
          <p>
            With fewer units needed, this stands down <b>{stoodDown(asking).join(", ")}</b>.
          </p>
        </Confirm>
      )}
    </Screen>
  );
}
