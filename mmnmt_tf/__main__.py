from mmnmt_tf.cli import main

main(prog_name="mmnmt")
