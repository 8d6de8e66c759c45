/** Details come from the kernel, which answers only between cells. */

import React, { useEffect, useState } from 'react';

import type { Details } from '../../protocol';
import { Icon } from '../icons';
import { useSession } from '../session';

export interface IRequest {
  /** The latest answer, kept while a newer one is awaited. */
  details?: Details;
  error?: string;
  pending: boolean;
}

/** Asks again when `version` changes. The caller is keyed by the name, so no answer outlives its subject. */
export function useDetails(kind: Details['kind'], name: string, version: string): IRequest {
  const { model } = useSession();
  const [answer, setAnswer] = useState<{ version?: string; details?: Details; error?: string }>({});
  useEffect(() => {
    let wanted = true;
    model.details(kind, name).then(
      details => wanted && setAnswer({ version, details }),
      (error: unknown) =>
        wanted && setAnswer({ version, error: error instanceof Error ? error.message : String(error) })
    );
    return () => {
      wanted = false;
    };
  }, [model, kind, name, version]);
  return { details: answer.details, error: answer.error, pending: answer.version !== version };
}

export function RequestNote({ request }: { request: IRequest }): React.JSX.Element | null {
  const { state } = useSession();
  if (!request.pending) {
    return request.error ? <p className="pm-note">No details: {request.error}</p> : null;
  }
  return (
    <p className="pm-note pm-pending">
      <Icon name="running" />
      {state.busy ? 'The kernel is busy. Details follow when it is free.' : 'Loading details…'}
    </p>
  );
}
