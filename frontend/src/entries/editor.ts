// The set-up pages' forms.
import { guardUnsaved, refuseLargeFiles, showFirstFault, tickAll } from "../setup/aids";
import { editRows } from "../setup/rows";
import { showWhenChosen } from "../setup/when";

editRows();
showWhenChosen();
tickAll();
refuseLargeFiles();
guardUnsaved();
showFirstFault();
