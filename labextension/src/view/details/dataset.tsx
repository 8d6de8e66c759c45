import React from 'react';

import type { IDataset, Preview } from '../../protocol';
import { Icon } from '../icons';
import { Figure, Prose } from '../output';
import { useSession } from '../session';
import { Facts, Heading, Section } from './parts';
import { RequestNote, useDetails } from './request';

function Table({ table }: { table: Extract<Preview, { kind: 'table' }> }): React.JSX.Element {
  return (
    <div className="pm-table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <td />
            {table.columns.map((column, index) => (
              <th key={index} scope="col">
                {column}
                <small>{table.dtypes[index]}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {table.rows.map((row, index) => (
            <tr key={index}>
              <th scope="row">{table.index[index]}</th>
              {row.map((value, column) => (
                <td key={column}>{value}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Previewed({ preview }: { preview: Preview }): React.JSX.Element {
  switch (preview.kind) {
    case 'table':
      return <Table table={preview} />;
    case 'image':
      return <Figure png={preview.png} />;
    case 'text':
      return <pre>{preview.text}</pre>;
  }
}

export function DatasetDetails({ dataset }: { dataset: IDataset }): React.JSX.Element {
  const { model, state, topology } = useSession();
  const { name, kind, provided } = dataset;
  // A dataset has no status. Its producer's changes when it is written, and its readers' when it is edited.
  const producers = topology.producersOf(name);
  const readers = topology.graph.nodes.filter(node => node.inputs.includes(name)).map(node => node.name);
  const statuses = (producers.length ? producers : readers).map(node => state.statuses.get(node));
  // A parameter costs nothing to load, so it is asked for again with every graph.
  const request = useDetails(
    'dataset',
    name,
    kind === 'parameter' ? dataset : JSON.stringify([dataset, statuses])
  );
  const details = request.details?.kind === 'dataset' ? request.details : undefined;
  return (
    <>
      <Heading title={name}>
        <span className="pm-chip">{kind}</span>
      </Heading>
      {provided ? (
        <div className="pm-actions">
          <button type="button" className="pm-button" onClick={() => model.insertLoadCell(name)}>
            <Icon name="plus" />
            Insert a cell that loads it
          </button>
        </div>
      ) : (
        <p className="pm-error">
          Nothing provides this input.{' '}
          {kind === 'parameter'
            ? 'Set it in a %%params cell.'
            : 'Add it to a %%catalog cell, or write a node that outputs it.'}
        </p>
      )}
      <Facts
        facts={[
          ['Type', dataset.type ?? (producers.length > 0 && 'kept by the store')],
          ['Path', dataset.location],
          ['Shape', details?.shape],
          ['Made by', producers.join(', ')]
        ]}
      />
      {provided && details?.note && (
        <p className="pm-note">
          <span>
            <Prose text={details.note} />
          </span>
        </p>
      )}
      {details?.preview && (
        <Section title="Preview">
          <Previewed preview={details.preview} />
        </Section>
      )}
      {details && details.versions.length > 0 && (
        <Section title="Versions">
          <pre>{details.versions.join('\n')}</pre>
        </Section>
      )}
      <RequestNote request={request} />
    </>
  );
}
