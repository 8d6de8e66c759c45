import React from 'react';

import type { INode, INodeDetails } from '../../protocol';
import { duration, withoutColours } from '../format';
import { Icon, IconButton, StateChip } from '../icons';
import { Output } from '../output';
import { RunButton } from '../run-button';
import { useSession } from '../session';
import { pipelineFor } from '../topology';
import { Facts, Heading, Section } from './parts';
import { RequestNote, useDetails } from './request';

const DIFF_CLASSES: Partial<Record<string, string>> = { '+': 'pm-added', '-': 'pm-removed', '@': 'pm-hunk' };

function Diff({ diff }: { diff: string }): React.JSX.Element {
  const lines = diff
    .replace(/^--- .*\n\+\+\+ .*\n(@@.*\n)?/, '')
    .trimEnd()
    .split('\n');
  return (
    <pre className="pm-diff">
      {lines.map((line, index) => (
        <span key={index} className={DIFF_CLASSES[line.charAt(0)]}>
          {`${line}\n`}
        </span>
      ))}
    </pre>
  );
}

function Fetched({ details: { diff, traceback, output } }: { details: INodeDetails }): React.JSX.Element {
  return (
    <>
      {diff && (
        <Section title="Changes since it last ran">
          <Diff diff={diff} />
        </Section>
      )}
      {traceback && (
        <Section title="Traceback">
          <pre className="pm-stderr">{withoutColours(traceback)}</pre>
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
  // A second edit leaves the status as it was, but not the diff.
  const request = useDetails('node', name, JSON.stringify([status, cell?.source]));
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
            label={cell ? 'Go to the cell' : 'Go to the file'}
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
        <Section
          title={
            ['stale', 'waiting', 'blocked'].includes(status.state)
              ? `Why it is ${status.state}`
              : 'Why it ran'
          }
        >
          <ul>
            {status.reasons.map((reason, index) => (
              <li key={index}>{reason}</li>
            ))}
          </ul>
        </Section>
      )}
      {request.details?.kind === 'node' && <Fetched details={request.details} />}
      <Facts
        facts={[
          ['Last took', status.seconds !== null && duration(status.seconds)],
          ['Outputs', shapes.length ? shapes : node.outputs.join(', ')],
          ['Inputs', node.inputs.join(', ')],
          ['Tags', node.tags.join(', ')],
          ['File', file && `${file.path}:${file.line}`]
        ]}
      />
      <RequestNote request={request} />
    </>
  );
}
