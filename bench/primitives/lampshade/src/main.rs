//! Times the crate lampshade's scan and sort of random u32, for each power of two given. It prints what harness.hpp does.
use std::time::Instant;

use lampshade::{Context, Scanner, Sorter};
use wgpu::{Buffer, BufferUsages};

const RUNS: usize = 9;

fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 31).wrapping_mul(0x9e3779b97f4a7c15).wrapping_add(1);
    let x = (x ^ x >> 29).wrapping_mul(0xbf58476d1ce4e5b9);
    x ^ x >> 32
}

fn buffer(context: &Context, items: u32, usage: BufferUsages) -> Buffer {
    let size = 4 * u64::from(items);
    let usage = usage | BufferUsages::COPY_DST;
    context.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

fn wait(context: &Context) {
    context.device.poll(wgpu::PollType::wait_indefinitely()).expect("the device failed");
}

fn checksum(context: &Context, results: &Buffer, items: u32) -> u32 {
    let staging = buffer(context, items, BufferUsages::MAP_READ);
    let mut encoder = context.device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(results, 0, &staging, 0, staging.size());
    context.queue.submit([encoder.finish()]);
    staging.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("the results cannot be read"));
    wait(context);
    let bytes = staging.get_mapped_range(..).expect("the results are not mapped");
    let words = bytes.chunks_exact(4).map(|word| u32::from_le_bytes([word[0], word[1], word[2], word[3]]));
    words.zip(0..).fold(0, |sum: u32, (word, i)| sum.wrapping_add(mix(mix(i).wrapping_add(word.into())) as u32))
}

fn measure(context: &Context, job: &str, results: &Buffer, items: u32, mut run: impl FnMut()) {
    let mut times = [0.0; RUNS + 1];
    for time in &mut times {
        let start = Instant::now();
        run();
        wait(context);
        *time = start.elapsed().as_secs_f64();
    }
    times[1..].sort_by(f64::total_cmp);
    println!("{job} random {items} {:.4e} {:x}", times[1 + RUNS / 2], checksum(context, results, items));
}

fn main() {
    let context = pollster::block_on(Context::init()).expect("there is no device");
    let mut scanner = Scanner::from_context(&context);
    let mut sorter = Sorter::from_context(&context);
    for power in std::env::args().skip(1) {
        let items = 1u32 << power.parse::<u32>().expect("an argument is a power of two");
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let (input, output) = (buffer(&context, items, usage), buffer(&context, items, usage));
        let keys: Vec<[u8; 4]> = (0..items.into()).map(|i| ((mix(mix(i).wrapping_add(1)) >> 32) as u32).to_le_bytes()).collect();
        context.queue.write_buffer(&input, 0, keys.as_flattened());
        measure(&context, "scan", &output, items, || scanner.scan_gpu_to_gpu(&input, &output, items).expect("scan"));
        // The crate refuses to sort more than about 117 million keys.
        if sorter.sort_gpu_to_gpu(&input, &output, items).is_err() {
            continue;
        }
        measure(&context, "sort-u32", &output, items, || sorter.sort_gpu_to_gpu(&input, &output, items).expect("sort"));
    }
}
