import React from 'react';

import type { NodeState } from '../protocol';
import { type IScene, type Item, nodesIn, URGENCY } from './graph/scene';
import { StateChip } from './icons';
import { useSession } from './session';
import { append } from './topology';

/** The legend of the state icons, and the way to find the one failed node among hundreds. */
export function Tally({ scene, selected }: { scene: IScene; selected: Item | undefined }): React.JSX.Element {
  const { state, select } = useSession();
  const holders = new Map<NodeState, Item[]>();
  for (const item of scene.items.values()) {
    nodesIn(item).forEach(node =>
      append(holders, (state.statuses.get(node.name) ?? node.status).state, item)
    );
  }
  const selectNext = (items: Item[]): void =>
    select(items[((selected ? items.lastIndexOf(selected) : -1) + 1) % items.length]?.id ?? null);
  return (
    <div className="pm-bar pm-tally">
      {URGENCY.map(name => {
        const items = holders.get(name);
        return (
          items && (
            <button
              type="button"
              key={name}
              title={`Select the next ${name} node`}
              onClick={() => selectNext(items)}
            >
              <StateChip state={name} count={items.length} />
            </button>
          )
        );
      })}
    </div>
  );
}
