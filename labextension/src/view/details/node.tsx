import React, { useMemo } from 'react';

import type { INode, INodeDetails } from '../../protocol';
import { duration, withoutColours } from '../format';
import { Icon, IconButton, StateChip } from '../icons';
import { Output, Prose } from '../output';
import { RunButton } from '../run-button';
import { useSession } from '../session';
import { pipelineFor } from '../topology';
import { Diff } from './diff';
import { Facts, Heading, Section } from './parts';
import { RequestNote, useDetails } from './request';

function Fetched({ details: { diff, traceback, output } }: { details: INodeDetails }): React.JSX.Element {
  return (
    <>
      {traceback && (
        <Section title="Traceback">
          <pre className="pm-stderr">{withoutColours(traceback)}</pre>
        </Section>
      )}
      {diff && (
        <Section title="Changes since it last ran">
          <Diff diff={diff} />
        </Section>
      )}
      {output.length > 0 && (
        <Section title="Output">
          <Output items={output} />
        </Section>
      )}
    </>
  );
}

export function NodeDetails({ node }: { node: INode }): React.JSX.Element {
  const { model, state, filters, setFilters } = useSession();
  const { name, namespace, cell, file } = node;
  const status = state.statuses.get(name) ?? node.status;
  // Each graph brings a new `node`. After a second edit the status is as it was, but the diff is not.
  const request = useDetails(
    'node',
    name,
    useMemo(() => [node, status], [node, status])
  );
  const pipeline = pipelineFor([node], filters.pipeline);
  const shapes = Object.entries(status.shapes).map(([output, shape]) => (
    <div key={output}>{`${output}: ${shape}`}</div>
  ));
  return (
    <>
      <Heading title={name}>
        <StateChip state={status.state} />
        {namespace && (
          <IconButton
            icon="namespace"
            label={`Collapse the namespace ${namespace}`}
            onClick={() => setFilters({ collapsed: [...filters.collapsed, namespace] })}
          />
        )}
        {(cell || file) && (
          <IconButton
            icon="code"
            label={cell ? 'Go to the cell' : file?.notebook ? 'Open as a notebook' : 'Go to the file'}
            onClick={() => model.goTo(name)}
          />
        )}
      </Heading>
      <div className="pm-actions">
        <RunButton
          name="Run only this node"
          label="Only this"
          slice={{ pipeline, nodes: [name], only: true }}
        />
        <RunButton name="Run up to here" label="Up to here" slice={{ pipeline, toNodes: [name] }} />
        <RunButton name="Run from here" label="From here" slice={{ pipeline, fromNodes: [name] }} />
      </div>
      {state.edited.has(name) && (
        <p className="pm-note">
          <Icon name="edited" />
          Its cell was edited. A run from this panel uses the new code.
        </p>
      )}
      {status.error && <p className="pm-error">{status.error}</p>}
      {status.reasons.length > 0 && (
        <Section title={status.state === 'failed' ? 'Why it ran' : `Why it is ${status.state}`}>
          <ul>
            {status.reasons.map((reason, index) => (
              <li key={index}>
                <Prose text={reason} />
              </li>
            ))}
          </ul>
        </Section>
      )}
      {request.details?.kind === 'node' && <Fetched details={request.details} />}
      <Facts
        facts={[
          ['Cells done', status.cells && `${status.cells.done} of ${status.cells.total}`],
          ['Last took', status.seconds !== null && duration(status.seconds)],
          ['Outputs', shapes.length ? shapes : node.outputs.join(', ')],
          ['Inputs', node.inputs.join(', ')],
          ['Tags', node.tags.join(', ')],
          ['File', file && (file.line ? `${file.path}:${file.line}` : file.path)]
        ]}
      />
      <RequestNote request={request} />
      <p className="pm-note">Shift-click another to run between them.</p>
    </>
  );
}
