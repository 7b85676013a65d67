//! The result file, from which every other format can be made later.

use super::Format;

pub(super) const FORMAT: Format = Format {
    name: "json",
    help: "Write the results to this file",
    render: |history| history.latest.to_json(),
};
