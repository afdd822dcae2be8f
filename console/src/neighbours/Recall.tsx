/** Taking back a unit that is lent. */

import type { JSX } from "preact";
import { call, get, path } from "../api/client";
import type { Unit } from "../api/types";
import { useSession } from "../session";
import { Confirm } from "../ui/Confirm";
import { label } from "../ui/format";
import { Opener } from "../ui/parts";

interface Props {
  unit: string;
  state: string;
  /** This agency's id for the neighbour's call. */
  incident: string;
  agency: string;
}

export function Recall({ unit, state, incident, agency }: Props): JSX.Element {
  const isInTouch = useSession().status.peers.some(({ name, up }) => name === agency && up);
  const recall = async (): Promise<unknown> => {
    // The dispatcher takes the unit from whichever neighbour's call it is on by now.
    if ((await get<Unit>(path`units/${unit}`)).incident !== incident) {
      throw new Error(`Nothing was done, because \`${unit}\` has left that call.`);
    }
    return call("POST", path`units/${unit}/recall`);
  };
  return (
    <Opener label="Recall…" class="">
      {(close) => (
        <Confirm
          title={`Recall ${unit}?`}
          drill={false}
          verb="Recall"
          onConfirm={recall}
          onClose={close}
        >
          {state === "transporting" && <p class="notice bad">It may have a patient aboard.</p>}
          {!isInTouch && (
            <p class="notice bad">
              <span>
                <b>{agency}</b> is out of touch, and will go on expecting this unit. Telephone them.
              </span>
            </p>
          )}
          <p>
            Its state is “{label(state)}”. It is stood down, and <b>{agency}</b> has to find
            another.
          </p>
        </Confirm>
      )}
    </Opener>
  );
}
