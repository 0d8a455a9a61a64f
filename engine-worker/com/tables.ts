// Every interface that can be called or implemented: the engine's, and the DAC's.
import { dacSlots, type DacInterfaces } from './dac-interfaces';
import type { Interfaces as EngineInterfaces } from './interfaces.generated';
import { slots as engineSlots } from './slots.generated';

export type Interfaces = EngineInterfaces & DacInterfaces;

export const slots = { ...engineSlots, ...dacSlots };
