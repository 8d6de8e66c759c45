/** What every part of the workspace needs, without passing it down by hand. */

import { createContext, useContext } from 'react';

import type { IPanelModel, IPanelState, ISlice } from '../tokens';
import type { IFilters } from './graph/scene';
import type { ITopology } from './topology';

export type RunOptions = Pick<ISlice, 'force' | 'runner'>;

export interface ISession {
  model: IPanelModel;
  state: IPanelState;
  topology: ITopology;
  filters: IFilters;
  setFilters: (change: Partial<IFilters>) => void;
  options: RunOptions;
  /** Highlight what this slice would run, until the returned function is called. */
  preview: (slice: ISlice) => () => void;
  select: (id: string | null) => void;
}

export const Session = createContext<ISession | null>(null);

export function useSession(): ISession {
  const session = useContext(Session);
  if (!session) {
    throw new Error('This component belongs inside a Workspace.');
  }
  return session;
}
