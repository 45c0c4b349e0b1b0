// The page's script. It draws nothing: the server renders every page.

import { handleAlerts } from "./alerts.js";
import { handleBrowsing } from "./browsing.js";
import { handleCards } from "./cards.js";
import { handleChanges } from "./changes.js";
import { keepDrafts } from "./drafts.js";
import { stayCurrent } from "./live.js";
import { showCarriedNotices } from "./notices.js";
import { guardClicks } from "./place.js";

keepDrafts();
handleChanges();
handleCards();
handleBrowsing();
handleAlerts();
guardClicks();
showCarriedNotices();
stayCurrent();
