// A form that is sent while its page still loads replaces that page in the history, so Back skips this one.
kalendsKey.open(location);
