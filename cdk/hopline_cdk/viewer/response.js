// Runs after the cache, on every answer below 400. Names that are not declared here come from __init__.py.

// What is logged, and why in this form, is in hopline/edge/click_data.py, of which this part is the twin.
const UTM_PAIR = /(?:^|&)utm(?:_|%5[Ff])(source|medium|campaign)=([^&]+)/g;
const ESCAPE_OR_TEXT = /%([0-9a-f]{2})|%|[^%]+/gi;

function utmValues(location) {
  const address = location.split("#")[0];
  const query = address.includes("?") ? address.slice(address.indexOf("?") + 1) : "";
  const found = {};
  query.replace(UTM_PAIR, function (pair, name, value) {
    found[name] = found[name] || value;
    return "";
  });
  return UTM_NAMES.map(function (name) {
    return found[name] || "";
  });
}

// It goes by way of hex, since decodeURIComponent throws on a stray "%" and on what is not UTF-8.
function packed(encoded) {
  if (encoded.length > MAX_ENCODED_LENGTH) {
    return LEFT_OUT;
  }
  const hex = encoded.replace(/\+/g, " ").replace(ESCAPE_OR_TEXT, function (text, escaped) {
    return escaped || Buffer.from(text).toString("hex");
  });
  const value = Buffer.from(hex, "hex");
  return value.length > MAX_VALUE_BYTES ? LEFT_OUT : value.toString("base64url");
}

function withDetails(outcome, headers) {
  const arrival = headers[ARRIVAL] ? headers[ARRIVAL].value : "";
  const values = [arrival].concat(utmValues(headers.location ? headers.location.value : ""));
  if (!values.join("")) {
    return outcome;
  }
  let text = outcome + (headers[VARIANT] ? ":" : "::");
  let room = MAX_LOGGED_LENGTH - text.length - values.length * (LEFT_OUT + ".").length;
  values.forEach(function (value) {
    let detail = value ? packed(value) : "";
    if (detail.length > room) {
      detail = LEFT_OUT;
    } else {
      room -= detail.length;
    }
    text += detail + ".";
  });
  return text;
}

function logOutcome(headers, refused) {
  try {
    const outcome = headers[OUTCOME] ? headers[OUTCOME].value : CLICK;
    const variant = headers[VARIANT] ? ":" + headers[VARIANT].value : "";
    const text = (refused ? REFUSED : outcome) + ":" + headers[LINK_ID].value + variant;
    cf.logCustomData(withDetails(text, headers));
  } catch (notLogged) {
    // The redirect matters more, and the consumer can still find the link by the name in the path.
  }
}

// The origin has already matched the visitor's spelling: a link's id ends with its key, `<domain>/<name>`.
// The command that enters a block reads no table, so after a change of the default domain it knows only the host.
function blockingEntries(headers) {
  const keys = [Buffer.from(headers[LINK_ID].value.slice(ID_NAME_AT), "base64url").toString()];
  const spellings = headers[COMMON_NAME] ? keys.concat(decodeURIComponent(headers[COMMON_NAME].value)) : keys;
  if (!headers[BLOCKED_AS]) {
    return spellings;
  }
  return spellings.concat(
    spellings.map(function (key) {
      return headers[BLOCKED_AS].value + key.slice(key.indexOf("/") + 1);
    })
  );
}

async function isBlocked(headers) {
  try {
    const entries = blockingEntries(headers);
    let listed = false;
    for (let index = 0; index < entries.length && !listed; index++) {
      listed = await cf.kvs().exists(entries[index]);
    }
    return listed;
  } catch (notKnown) {
    // A list that cannot be read must not take every link down.
    return false;
  }
}

async function handler(event) {
  const response = event.response;
  const headers = response.headers;
  const expires = headers[EXPIRES_MS];
  // A cache counts a lease from the moment the answer arrives, so a redirect can outlast its link by the transit.
  const expired = expires && Date.now() >= Number(expires.value);
  const link = headers[LINK_ID];
  let refused = expired;
  if (link && link.value !== NO_LINK && !refused) {
    refused = await isBlocked(headers);
  }
  if (refused) {
    // Changed in place: CloudFront answers 502 if one of its read-only headers goes missing.
    response.statusCode = 404;
    response.statusDescription = "Not Found";
    response.body = NOT_FOUND_PAGE;
    delete headers.location;
    Object.assign(headers, PAGE_HEADERS);
    headers["content-length"] = { value: NOT_FOUND_LENGTH };
  }
  if (link) {
    logOutcome(headers, refused);
  }
  Object.keys(headers).forEach(function (name) {
    if (name.startsWith(INTERNAL_PREFIX)) {
      delete headers[name];
    }
  });
  headers["cache-control"] = { value: "no-store" };
  return response;
}
