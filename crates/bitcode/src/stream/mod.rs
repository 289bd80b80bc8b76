//! The bitstream container: nested blocks of records, which are lists of integers packed by abbreviations.
//!
//! Nothing here knows what the records mean.

mod bits;
mod format;
mod reader;
mod record;
mod writer;

pub use bits::Bits;
pub use format::{BLOCK_INFO, Encoding, decode_signed, encode_signed, is_char6};
pub use reader::{Block, BlockInfo, Entry, Unopened};
pub use record::{Fields, Record, Records};
pub use writer::{Abbreviated, Writer};

#[cfg(test)]
mod tests {
    use super::format::SET_BLOCK;
    use super::*;

    fn sample() -> Vec<u8> {
        let mut writer = Writer::new();
        writer.enter(9, 3);
        let name = writer.define(&[Encoding::Literal(7), Encoding::Variable(4), Encoding::Array, Encoding::Char6]);
        let blob = writer.define(&[Encoding::Fixed(5), Encoding::Blob]);
        writer.record(1, &[0, 31, 32, u64::MAX]);
        writer.abbreviated(&name, 7, &[1 << 40, b'a'.into(), b'_'.into()]);
        writer.blob(&blob, 20, &[], b"hello");
        writer.enter(10, 2);
        writer.exit();
        writer.exit();
        writer.finish()
    }

    /// A code, fields and a blob.
    type Decoded = (u32, Vec<u64>, Vec<u8>);

    fn records(bytes: &[u8]) -> crate::Result<Vec<Decoded>> {
        let (mut record, mut found) = (Record::default(), Vec::new());
        let Entry::Block(outer) = Block::top_level(bytes).next(&mut record)? else { return Ok(found) };
        let mut block = outer.open(&BlockInfo::default());
        while block.next_record(&mut record)? {
            found.push((record.code, record.fields().0.to_vec(), record.blob.to_vec()));
        }
        Ok(found)
    }

    #[test]
    fn what_is_written_is_read() {
        let expected = [
            (1, vec![0, 31, 32, u64::MAX], vec![]),
            (7, vec![1 << 40, 97, 95], vec![]),
            (20, vec![], b"hello".to_vec()),
        ];
        assert_eq!(records(&sample()).unwrap(), expected);
    }

    #[test]
    fn a_malformed_abbreviation_matters_only_if_it_is_used() {
        let stream = |is_used: bool| {
            let mut writer = Writer::new();
            writer.enter(9, 3);
            let malformed =
                writer.define(&[Encoding::Literal(7), Encoding::Array, Encoding::Fixed(8), Encoding::Fixed(8)]);
            if is_used {
                writer.blob(&malformed, 7, &[], b"")
            } else {
                writer.record(1, &[2])
            }
            writer.exit();
            writer.finish()
        };
        assert_eq!(records(&stream(false)).unwrap(), [(1, vec![2], vec![])]);
        assert!(records(&stream(true)).unwrap_err().to_string().contains("malformed abbreviation"));
    }

    #[test]
    fn shared_abbreviations_are_only_for_later_blocks() {
        let mut writer = Writer::new();
        writer.enter(9, 3);
        let own = writer.define(&[Encoding::Literal(7), Encoding::Fixed(8)]);
        writer.abbreviated(&own, 7, &[200]);
        writer.exit();
        writer.enter(BLOCK_INFO, 2);
        writer.record(SET_BLOCK, &[9]);
        writer.define(&[Encoding::Literal(8), Encoding::Fixed(2)]);
        writer.exit();
        let (bytes, mut record) = (writer.finish(), Record::default());
        let mut file = Block::top_level(&bytes);
        let [Entry::Block(early), Entry::Block(info)] = [(); 2].map(|()| file.next(&mut record).unwrap()) else {
            panic!()
        };
        assert!(early.open(&BlockInfo::read(info).unwrap()).next_record(&mut record).unwrap());
        assert_eq!((record.code, record.fields().0), (7, &[200][..]));
    }

    #[test]
    fn a_truncated_stream_is_refused() {
        let bytes = sample();
        for length in 1..bytes.len() {
            assert!(records(&bytes[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn signed_numbers_survive() {
        for value in [0, 1, -1, i64::MAX, i64::MIN] {
            assert_eq!(decode_signed(encode_signed(value)), value);
        }
    }
}
