/** What came to the neighbours' address and was not used. Its sender is not always known. */

import type { JSX } from "preact";
import { useGet } from "../api/hooks";
import type { SetAsideList } from "../api/types";
import { useSession } from "../session";
import { count, counted, time } from "../ui/format";
import { Awaiting, Group, Said, Table } from "../ui/parts";

const MOST_SHOWN = 20;

const isNeighbours = (inlet: string): boolean => inlet.startsWith("neighbours:");

export function SetAside(): JSX.Element {
  const { inlets, isAdmin } = useSession();
  const own = inlets.filter(({ name }) => isNeighbours(name));
  const total = own.reduce((sum, { set_aside }) => sum + set_aside, 0);
  const polled = useGet<SetAsideList>(isAdmin && total ? "inlets/set-aside?limit=100" : null, 5000);
  const shown = polled.data?.messages.filter(({ inlet }) => isNeighbours(inlet));
  return (
    <Group title="Set aside">
      <p class="hint">
        {own.length ? `${counted(total, "message")} could not be used.` : "Loading…"}
        {total > 0 && !isAdmin && " An admin can see why."}
      </p>
      {isAdmin && total > 0 && <Awaiting what={polled} />}
      {shown && shown.length > 0 && (
        <Table columns={["Why", "Times", "Last"]}>
          {shown.slice(0, MOST_SHOWN).map(({ reason, times, at }, index) => (
            <tr key={index}>
              <th class="notes">
                <Said text={reason} />
              </th>
              <td>{count(times)}</td>
              <td class="figure">{time(at)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Group>
  );
}
