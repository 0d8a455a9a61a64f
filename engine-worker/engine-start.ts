// The first code on the engine thread. It loads the rest, which is a bundle of its own.
import { join } from 'node:path';
import { CODE_CACHE_VARIABLE } from '../protocol/messages';
import { requireWithCache } from './code-cache';
import type * as EngineThread from './engine-thread';

const engineThread = requireWithCache<typeof EngineThread>(join(__dirname, 'engine-thread.js'), process.env[CODE_CACHE_VARIABLE]!);
engineThread.exports.serveForEver({ afterTriage: engineThread.save });
