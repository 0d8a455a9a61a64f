// Activation only registers things: no process starts until a target is opened or an agent connects.
import * as vscode from 'vscode';
import { registerAgentAccess } from './agents';
import { registerCases } from './cases';
import { registerCommands } from './commands';
import { registerDebugging } from './debugging';
import { followEditorSettings } from './editor-settings';
import { registerInlineValues } from './inline-values';
import { registerFolderPage } from './folder-page';
import { registerModulesView } from './modules-view';
import { Product } from './product';
import { registerReports } from './reports';
import { registerSessionsView } from './sessions-view';
import { registerTimeTravel } from './time-travel';

let product: Product | undefined;

/** Other extensions get the product, and with it the window's sessions. */
export function activate(context: vscode.ExtensionContext): Product {
  followEditorSettings();
  product = new Product(context);
  for (const register of [
    // First, so that the pages which a reload brings back are recorded.
    registerCases,
    registerDebugging,
    registerInlineValues,
    registerAgentAccess,
    registerReports,
    registerFolderPage,
    registerSessionsView,
    registerModulesView,
    registerCommands,
    registerTimeTravel,
  ])
    context.subscriptions.push(...register(product));
  return product;
}

export async function deactivate(): Promise<void> {
  await product?.registry.close();
}
