/** The details of whatever is selected. */

import React from 'react';

import type { INode } from '../../protocol';
import { counted } from '../format';
import type { Item } from '../graph/scene';
import { RunButton } from '../run-button';
import { useSession } from '../session';
import { members, pipelineFor } from '../topology';
import { DatasetDetails } from './dataset';
import { NodeDetails } from './node';
import { Facts, Heading, Section } from './parts';

interface IProps {
  selected: readonly Item[];
  open: (item: Item) => void;
}

function Between({ one, other }: { one: INode; other: INode }): React.JSX.Element {
  const { topology, filters } = useSession();
  const { nodes } = topology.graph;
  const [first, last] = nodes.indexOf(one) < nodes.indexOf(other) ? [one, other] : [other, one];
  const slice = {
    pipeline: pipelineFor([first, last], filters.pipeline),
    fromNodes: [first.name],
    toNodes: [last.name]
  };
  const count = members(topology, slice).length;
  return (
    <>
      <Heading title={`${first.name} → ${last.name}`} />
      {count ? (
        <div className="pm-actions">
          <RunButton name="Run between" slice={slice} />
          <span className="pm-note">{counted(count, 'node')}, with both ends</span>
        </div>
      ) : (
        <p className="pm-note">Neither leads to the other within a pipeline, so nothing lies between them.</p>
      )}
    </>
  );
}

function Guide(): React.JSX.Element {
  return (
    <Section title="Select a node or a dataset">
      <Facts
        facts={[
          ['Click, arrows', 'show its details and run buttons'],
          ['With Shift', 'select a second node, to run between the two'],
          ['Double-click, Enter', "go to a node's code, or expand a namespace"],
          ['Wheel, + and −', 'zoom'],
          ['0', 'fit the graph']
        ]}
      />
    </Section>
  );
}

function Content({ selected, open }: IProps): React.JSX.Element {
  const [one, other] = selected;
  if (one?.kind === 'node' && other?.kind === 'node') {
    return <Between one={one.node} other={other.node} />;
  }
  const item = other ?? one;
  switch (item?.kind) {
    case undefined:
      return <Guide />;
    case 'node':
      return <NodeDetails node={item.node} />;
    case 'dataset':
      return <DatasetDetails dataset={item.dataset} />;
    case 'namespace':
      return (
        <>
          <Heading title={item.name}>
            <span className="pm-chip">namespace</span>
          </Heading>
          <div className="pm-actions">
            <button type="button" className="pm-button" onClick={() => open(item)}>
              Expand its {counted(item.nodes.length, 'node')}
            </button>
          </div>
        </>
      );
  }
}

export function Inspector(props: IProps): React.JSX.Element {
  return (
    <section
      key={props.selected.map(item => item.id).join()}
      className="pm-details"
      aria-label="Details"
      data-empty={!props.selected.length}
    >
      <Content {...props} />
    </section>
  );
}
